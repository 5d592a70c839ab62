/* What BPF and user space pass each other for --unfinished. See bpf/unfinished.h. */
#pragma once

#include "records.h"

/* What can end while a span is open. An exec ends a program, and an exit ends its process too. */
enum pk_departure_kind {
	PK_THREAD_LEFT,
	PK_PROGRAM_LEFT,
	PK_PROCESS_LEFT,
};

/* A key of the `departures` map. */
struct pk_departure {
	__u32 kind, id;
};

enum pk_sweep_kind {
	PK_SWEEP_ALL,	   /* the trace is over */
	PK_SWEEP_DEPARTED, /* only if nothing is left that could end it */
	PK_SWEEP_PEEK,	   /* a reader of a pin wants to know its row; it stays open */
};

/* Asks about one stored span. */
struct pk_sweep {
	struct pk_span_key key;
	__u64 now_ns;
	__u32 kind;
	__u32 reader; /* of a peek: its key in the `peeked` map */
};

enum pk_sweep_answer {
	PK_SWEEP_DONE,
	PK_SWEEP_RING_IS_FULL, /* ask again once it has been read */
	PK_SWEEP_HAS_ROW,      /* the peek passed the filter */
};

/* What an open span would add to the totals. Its key there follows this. */
struct pk_peeked {
	__u64 sum, hist;
	__u8 has_sum, has_hist, sum_is_negative, hist_is_negative;
	__u32 padding;
};

/*
 * tracepin uses these on a pin that an older release made, so they are part of version 1 of the pinned maps. To change
 * one, raise PROBEKIT_LAYOUT_VERSION, and keep the old layout for old pins.
 */
_Static_assert(sizeof(struct pk_span_key) == 24 && sizeof(struct pk_span) == 24 && sizeof(struct pk_event) == 88 &&
		       sizeof(struct pk_sweep) == 40 && sizeof(struct pk_peeked) == 24,
	       "a stored format has changed");
