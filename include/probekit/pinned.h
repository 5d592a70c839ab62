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
	__u64 stacks_degraded; /* walked by frame pointer, as there was no room for a copy to unwind */
	__u64 unbucketed;      /* counted in their row, but in none of its histogram's buckets */
	__u64 reserved[7];
};

/* The start of DIR/meta's one value. The magic and the version keep their places in every layout. */
struct probekit_meta_head {
	__u64 magic;
	__u32 version;
	__u32 flags;
	struct probekit_counters counters;
};

/* How a key's bytes are to be read. Numbers take 8 bytes. */
enum probekit_style {
	PROBEKIT_DECIMAL,
	PROBEKIT_HEX,
	PROBEKIT_NANOSECONDS,
	PROBEKIT_ERRNO,	   /* decimal; -4095 to -1 are errors */
	PROBEKIT_LABELLED, /* decimal, with names for some values */
	PROBEKIT_FLOAT,
	PROBEKIT_DOUBLE,
	PROBEKIT_TEXT,	/* bytes up to a zero byte */
	PROBEKIT_STACK, /* a key of DIR/stacks */
};

/* The start of a key of DIR/totals; the --by values follow. Bit N of each mask is about the Nth of them. */
struct probekit_key_head {
	__u32 probe;
	__u8 unreadable;
	__u8 negative; /* the number is an __s64 below zero; otherwise it is an __u64 */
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

/* The kernel's struct bpf_stack_build_id. */
struct probekit_frame {
	__s32 status; /* 1: `offset` is into the file with that build ID; 2: it is a bare address */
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
