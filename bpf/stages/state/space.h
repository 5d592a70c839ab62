/* Working space for classifiers and tags. It goes with a hit's scratch, but only traces that use it have it. */
#pragma once

#include "core/memory.h"

enum tag_search {
	TAG_NONE,
	TAG_UNREADABLE,
	TAG_FOUND,     /* its value is in the target, at `value` */
	TAG_ID,	       /* its value is the first `value.length` bytes of `id` */
	TAG_NO_WRITER, /* the process has no file that we know to write OpenTelemetry's records */
};

struct counted_text {
	__u64 address, length;
};

/* The head of OpenTelemetry's record. */
struct otel_record {
	__u32 trace_id[4], span_id[2];
	__u8 valid, trace_flags;
	__u16 attributes_size;
};

struct state_space {
	__s64 verdict; /* the classifier's */

	struct otel_record record;
	__u32 record_search;
	__u64 attributes; /* the record's, in the target */

	__u64 tag, search;
	struct counted_text value;
	__u8 id[16];
	__u64 key[PK_TAG_KEY_SIZE / sizeof(__u64)];
	/* The progress through a list of labels or attributes. */
	__u64 next, end;
	__u64 bucket, hashes; /* in a Go map */
	__u64 key_number;     /* in OpenTelemetry's records */

	/*
	 * The verifier keeps a classifier inside this struct. The sample is last, so that it refuses an overrun. All
	 * that is before it is written only after the classifier has run.
	 */
	struct probekit_sample sample;
};

ARRAY(state_spaces, struct state_space);

static __always_inline struct state_space *space_of(const struct scratch *scratch)
{
	return element(&state_spaces, scratch->number);
}

static __always_inline const volatile struct pk_tag *tag_numbered(__u64 number)
{
	return &settings.state.tags[at_most(number, PK_MAX_TAGS - 1)];
}

static __always_inline bool read_bytes(struct scratch *scratch, void *to, __u64 size, __u64 address)
{
	const void *from = user_memory(scratch, address, size);

	if (!bpf_probe_read_user(to, size, from) || !bpf_copy_from_user(to, size, from))
		return true;
	scratch->memory.failed_address = address;
	return false;
}

struct tag_walk {
	struct scratch *scratch;
	struct state_space *space;
};

/* Ends a bpf_loop() over labels or attributes. */
static __always_inline long end_walk(struct tag_walk *walk, enum tag_search outcome)
{
	walk->space->search = outcome;
	return 1;
}
