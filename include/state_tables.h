/* What BPF needs to know for classifiers, tags and goroutines. */
#pragma once

#include <linux/types.h>

#include "probekit/classifier.h"

#define PK_MAX_TAGS 4
#define PK_TAG_KEY_SIZE 128
#define PK_MAX_RUNTIMES 8 /* of each kind; no more than there can be images */
#define PK_NO_FETCH 0xffffffffU

enum pk_go_slot {
	PK_GO_SLOT_NONE,
	PK_GO_SLOT_FIXED,  /* at `g_slot` from the thread pointer */
	PK_GO_SLOT_IN_GOT, /* that offset is in the GOT, at the address `g_slot` */
};

/* A file with Go's runtime: where a thread's running `g` is, and the offsets of some fields of `g` and `m`. */
struct pk_go_runtime {
	__s64 g_slot;
	__u16 g_m, m_curg, g_goid, g_labels;
	__u8 image, slot_kind;
	__u8 labels_are_map; /* or else a slice of pairs */
	__u8 padding[5];
};

/* A file that defines OpenTelemetry's thread-local pointer. */
struct pk_otel_writer {
	__u32 fetch; /* of that pointer's address */
	__u16 image, pointer_size;
};

enum pk_tag_kind {
	PK_TAG_ATTRIBUTE,
	PK_TAG_TRACE_ID,
	PK_TAG_SPAN_ID,
};

struct pk_tag {
	__u64 key[PK_TAG_KEY_SIZE / sizeof(__u64)]; /* text, padded with zeros */
	__u32 length, kind;
};

struct pk_state_settings {
	__u8 has_classifier;
	__u8 classifier_asks_about_task; /* by a helper, which can only tell of the running one */
	__u8 follows_goroutines;	 /* with marks, phases and gates */
	__u8 needs_otel_keys;
	__u32 variable_count, tag_count, go_count, otel_count;
	__u32 tag_length;			 /* a longer value is cut */
	__u32 stored_text_set;			 /* the labels for the classifier's tables of strings */
	__u32 variables[PROBEKIT_MAX_VARIABLES]; /* the fetches of their addresses, or PK_NO_FETCH */
	__u32 padding;
	struct pk_tag tags[PK_MAX_TAGS];
	struct pk_go_runtime go[PK_MAX_RUNTIMES];
	struct pk_otel_writer otel[PK_MAX_RUNTIMES];
};

#define PK_OTEL_NO_SUCH_KEY (-1)

/* OpenTelemetry's records give a number for each attribute's name. The tracer finds our tags' in each process. */
struct pk_otel_keys {
	__u64 version_address; /* of the timestamp in the process context; 0 if that could not be read */
	__u64 version;
	__u64 asked_ns; /* when BPF last asked for them */
	__s16 numbers[PK_MAX_TAGS];
	__u32 was_answered, has_numbers;
};
