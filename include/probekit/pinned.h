/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The maps of a pinned trace, for any reader. docs/pinned-maps.md explains them. */
#ifndef PROBEKIT_PINNED_H
#define PROBEKIT_PINNED_H

#ifndef __bpf__
#include <linux/types.h>
#endif

#define PROBEKIT_MAGIC 0x74696b65626f7270ULL /* "probekit" */
#define PROBEKIT_LAYOUT_VERSION 1

#define PROBEKIT_MAX_KEYS 8
#define PROBEKIT_MAX_KERNEL_FRAMES 64
#define PROBEKIT_MAX_FRAMES 108 /* of user space: a whole stack then fits one page of kernel memory */
#define PROBEKIT_BUILD_ID_SIZE 20

/* What could not be recorded, and why. Each only grows. */
struct probekit_counters {
	__u64 lost;	       /* passed the filter, but found no room */
	__u64 missed;	       /* hits dropped before the filter, for want of working space */
	__u64 spans_started;   /* less spans_finished: the spans that are open or never ended */
	__u64 spans_finished;  /* whether or not they then passed the filter */
	__u64 undecided;       /* rejected by a filter that met an unreadable value */
	__u64 untracked;       /* gate, mark or phase changes that found no room */
	__u64 stacks_lost;     /* counted with an unreadable stack, as the stack table was full */
	__u64 stacks_degraded; /* cut, or walked by frame pointer, as there was no room for a copy to unwind */
	__u64 unbucketed;      /* counted in their row, but in none of its histogram's buckets */
	__u64 unprepared;      /* processes that loaded a file whose semaphores only a tracer can raise */
	__u64 unmatched;       /* ends that found no open span */
	__u64 unheld;	       /* times that a process went on before its new code was probed, as of last_seen_ns */
	__u64 spans_given_up;  /* unfinished ones that went through the filter, as --unfinished asks */
	__u64 reserved[3];
};

/* The start of DIR/meta's one value. The magic and the version keep their places in every layout. */
struct probekit_meta_head {
	__u64 magic;
	__u32 version;
	__u32 flags;
	struct probekit_counters counters;
};

/* Where the records of one kind are in meta's value. Each ends in a name, so their size varies between traces. */
struct probekit_table {
	__u32 offset, stride;
	__u32 count, room;
};

enum probekit_status {
	PROBEKIT_STARTING, /* the totals mean nothing yet */
	PROBEKIT_ATTACHED, /* it counts for as long as its tracer lives */
	PROBEKIT_DETACHED, /* it counts until it is removed */
	PROBEKIT_STOPPED,
};

/* The bits of `flags`. */
enum probekit_flag {
	PROBEKIT_CAN_MISS = 1 << 0,	    /* the kernel counts hits that it skipped, outside these maps */
	PROBEKIT_SAMPLES_TIME = 1 << 1,	    /* a profile's sums are nanoseconds */
	PROBEKIT_HAS_OFF_CPU = 1 << 2,	    /* the probe "off-cpu" has waits, not samples */
	PROBEKIT_ENDS_IN_STACK = 1 << 3,    /* a profile's last key is the stack */
	PROBEKIT_SHOWN_BY_STACK = 1 << 4,   /* and the user asked for it */
	PROBEKIT_COUNTS_UNMATCHED = 1 << 5, /* without it, `unmatched` and `unheld` are 0 whatever happened */
	PROBEKIT_HAS_EXTENSION = 1 << 6,    /* see probekit_extension() */
	PROBEKIT_HAS_UNFINISHED = 1 << 10,  /* the totals have unfinished spans */
};

/* The reasons why a probe's rows may not hold exactly its hits. */
enum probekit_partial {
	PROBEKIT_PARTIAL_INLINED = 1 << 0,     /* the function also has inlined copies */
	PROBEKIT_PARTIAL_SKIPPED = 1 << 1,     /* an overload, a clone or a return instruction has no probe */
	PROBEKIT_PARTIAL_OVERWRITTEN = 1 << 2, /* a probed file was overwritten in place */
	PROBEKIT_PARTIAL_REPLACED = 1 << 3,    /* its path has come to name another file, or none */
	PROBEKIT_PARTIAL_SHARED = 1 << 4,      /* too many, not too few: another function has the same code */
	PROBEKIT_PARTIAL_OPTIMISED = 1 << 5,   /* too many or too few: a line's or a copy's code may have been moved */
};

/* In place of a probe's number. */
#define PROBEKIT_EVERY_PROBE 0xffffffffU

#define PROBEKIT_NAME_SIZE 256

/* The start of DIR/meta's one value; the tables follow. */
struct probekit_meta {
	struct probekit_meta_head head;
	__u32 status;
	__u32 revision; /* odd while the tables are being written */
	__u64 start_unix_ns;
	__u64 start_ns, last_seen_ns; /* on CLOCK_MONOTONIC; the latter is when it stopped, once it has */
	__u64 kernel_missed;	      /* as of last_seen_ns; it adds to counters.missed */
	__u64 sample_ns;	      /* between a profile's samples; 0 if every event is taken */
	__u32 tracer_pid;
	__u32 key_size;
	__u32 sum_style, hist_style;
	struct probekit_table keys, probes, labels, states, files;
	/* Each is empty where there is none. */
	char sum[PROBEKIT_NAME_SIZE], hist[PROBEKIT_NAME_SIZE], sampled_event[PROBEKIT_NAME_SIZE];
	char scope[PROBEKIT_NAME_SIZE];
};

/* A --by value, and its place in a key of DIR/totals. */
struct probekit_key {
	__u32 offset, size;
	char name[];
};

struct probekit_probe {
	__u8 key_styles[PROBEKIT_MAX_KEYS];
	__u32 is_skipped; /* it could not be attached, so its lack of hits means nothing */
	char name[];
};

/* The name of one value of a key at a probe. */
struct probekit_label {
	__u64 value;
	__u32 probe, key;
	char name[];
};

/* A name that a state can have. Keys hold the name itself. */
struct probekit_state {
	__u64 value, set;
	char name[];
};

/* Where a file with this build ID was when the trace began. */
struct probekit_file {
	__u8 build_id[PROBEKIT_BUILD_ID_SIZE];
	char path[];
};

/*
 * More tables, right after struct probekit_meta. Later releases may lengthen it, so check `size` before reading a
 * member that follows these.
 */
struct probekit_extension {
	__u64 size;
	struct probekit_table coverage, probed_files, file_uses;
};

/* NULL for a trace that was pinned without one. */
static inline const struct probekit_extension *probekit_extension(const struct probekit_meta *meta)
{
	return meta->head.flags & PROBEKIT_HAS_EXTENSION ? (const struct probekit_extension *)(meta + 1) : 0;
}

/* One for each record of `probes`, in the same order. */
struct probekit_coverage {
	__u64 partial; /* of enum probekit_partial, as far as the tracer knew */
};

/* As stat() gives it. */
struct probekit_inode {
	__u64 device, number;
};

/* What a file was when the trace began. */
struct probekit_file_stamp {
	struct probekit_inode inode, folder;
	__u64 mount_namespace; /* the inode number of the one that the path is for; 0 for a path through a process */
	__u64 size;
	__s64 mtime_ns, ctime_ns;
	__u64 checked_size; /* how many bytes, from the start, `crc32` covers */
	__u32 crc32;	    /* zlib's */
	__u16 has_path;	    /* 0 if the path did not lead to the file even then */
	__u16 is_alias;	    /* it is the previous record's file again, by the name that was typed: links and all */
};

/* A file that a detached trace has uprobes in. */
struct probekit_probed_file {
	struct probekit_file_stamp stamp;
	char path[];
};

/* The probe, or PROBEKIT_EVERY_PROBE, needs that record of `probed_files`. */
struct probekit_file_use {
	__u32 probe, file;
};

static inline const void *probekit_record(const struct probekit_meta *meta, const struct probekit_table *table,
					  __u32 index)
{
	return (const char *)meta + table->offset + (__u64)index * table->stride;
}

/* How a key's bytes are to be read. Numbers take 8 bytes. */
enum probekit_style {
	PROBEKIT_DECIMAL,
	PROBEKIT_HEX,
	PROBEKIT_NANOSECONDS,
	PROBEKIT_ERRNO,	   /* decimal; -4095 to -1 are errors */
	PROBEKIT_LABELLED, /* decimal, with names for some values */
	PROBEKIT_FLOAT,
	PROBEKIT_DOUBLE,
	PROBEKIT_TEXT,	 /* bytes up to a zero byte */
	PROBEKIT_STACK,	 /* a key of DIR/stacks */
	PROBEKIT_FIELDS, /* a struct or an array: see enum probekit_node */
	PROBEKIT_FLAGS,	 /* decimal; its labels are masks */
};

/*
 * The labels of a PROBEKIT_FIELDS key describe it, outermost first. Each is a node, whose name is its field's. The
 * key's bytes are those of the nodes that have any, in the same order, with no padding.
 */
enum probekit_node {
	PROBEKIT_NODE_OPAQUE, /* a field that is not read */
	PROBEKIT_NODE_NUMBER, /* 8 bytes and a status; the next COUNT labels are no nodes, but its enumerators */
	PROBEKIT_NODE_STRING, /* bytes, a zero byte and a status */
	PROBEKIT_NODE_STRUCT, /* COUNT fields follow */
	PROBEKIT_NODE_ARRAY,  /* one element follows, which stands for COUNT */
	PROBEKIT_NODE_SLICE,  /* its length as a number; then as an array of that many elements, or COUNT if fewer */
};

#define PROBEKIT_NODE(kind, style, count) ((__u64)(kind) | (__u64)(style) << 8 | (__u64)(count) << 32)
#define PROBEKIT_NODE_KIND(value) ((__u8)(value))
#define PROBEKIT_NODE_STYLE(value) ((__u8)((value) >> 8))
#define PROBEKIT_NODE_COUNT(value) ((__u32)((value) >> 32))
#define PROBEKIT_NODE_IS_CUT (1ULL << 16) /* there are more fields or elements than COUNT */

enum probekit_field_status {
	PROBEKIT_FIELD_UNREADABLE,
	PROBEKIT_FIELD_READ,
	PROBEKIT_FIELD_NEGATIVE,
	PROBEKIT_FIELD_CUT,
	PROBEKIT_FIELD_NULL,
};

/* The start of a key of DIR/totals; the --by values follow. Bit N of each mask is about the Nth of them. */
struct probekit_key_head {
	__u32 probe;
	__u8 unreadable;
	__u8 negative; /* the number is an __s64 below zero; otherwise an __u64. With `unreadable`: a NULL string */
	__u8 cut;
	__u8 other; /* 1 in the row that takes all that came after the map was full */
};

/* Of magnitudes. It is empty while min > max. */
struct probekit_range {
	__u64 min, max;
};

/* A value of DIR/totals. */
struct probekit_total {
	__u64 count;
	__s64 sum;
	__s64 sum_wraps;       /* the true sum is sum + sum_wraps * 2^64 */
	__u64 sum_unreadable;  /* hits in `count` that added nothing to the sum */
	__u64 hist_unreadable; /* the same for the histogram */
	__s64 hist_sum, hist_sum_wraps;
	struct probekit_range from_zero, below_zero;
	__u64 row; /* this row's number in DIR/buckets */
};

/* A key of DIR/buckets, whose value is an __u64 count. */
struct probekit_bucket_key {
	__u64 row;
	__s64 bucket; /* of the value; minus the bucket of its magnitude if it is negative */
};

/* Magnitudes below 16 have a bucket each. Above, each power of two has eight: no wider than 12.5%. */
#define PROBEKIT_BUCKETS 496

static inline __u64 probekit_bucket_low(__u32 bucket)
{
	return bucket < 16 ? bucket : (8ULL + bucket % 8) << (bucket / 8 - 1);
}

/* The largest magnitude in the bucket. */
static inline __u64 probekit_bucket_high(__u32 bucket)
{
	return bucket + 1 < PROBEKIT_BUCKETS ? probekit_bucket_low(bucket + 1) - 1 : ~0ULL;
}

/* A reader must pass over the entries whose status it does not know. */
enum probekit_frame_status {
	PROBEKIT_FRAME_BUILD_ID = 1, /* `offset` is into the file with that build ID */
	PROBEKIT_FRAME_ADDRESS = 2,  /* it is a bare address */
	/* These are notes, and not frames. */
	PROBEKIT_FRAME_CUT = 3,	     /* the callers from here on were not found */
	PROBEKIT_FRAME_NO_TABLE = 4, /* the run of frames in the next file was left by frame pointer, unchecked */
};

/* The kernel's struct bpf_stack_build_id. */
struct probekit_frame {
	__s32 status; /* enum probekit_frame_status */
	__u8 build_id[PROBEKIT_BUILD_ID_SIZE];
	__u64 offset;
};

/* The start of a value of DIR/stacks, whose key is an __u64. Frames run from the innermost outwards. */
struct probekit_stack_head {
	__u64 time_ns; /* of its first sight, on CLOCK_MONOTONIC */
	__u32 pid;
	__u16 kernel_count, user_count;
	__u64 kernel[PROBEKIT_MAX_KERNEL_FRAMES];
};

struct probekit_stack {
	struct probekit_stack_head head;
	struct probekit_frame user[PROBEKIT_MAX_FRAMES];
};

#endif
