/* The ways in which following the target has fallen short, so that hits may be missing. */
#pragma once

#include <linux/types.h>
#include <stdint.h>

#include "records.h"

/* A zeroed one has none. */
struct gaps {
	const char *late_library;      /* the first that is probed in each child, and so only after its birth */
	uint64_t children_missed;      /* ended before they were probed */
	uint64_t processes_untraced;   /* could not be probed */
	uint64_t programs_unsearched;  /* ended before they were searched for markers */
	uint64_t threads_unwatched;    /* could not get a watchpoint */
	uint64_t threads_watched_late; /* ran before they got one */
	uint64_t watched_moves;	       /* of a variable behind a pointer */
};

/* One process that cannot be probed does not end the trace of the others. The first such error is a warning. */
void gaps_count_if_untraced(struct gaps *gaps, int failed);
/* The same for a thread that cannot be watched. */
void gaps_count_if_unwatched(struct gaps *gaps, int failed);
/* Warns of each gap, and of those that BPF has counted. `waiting_children` have yet to be probed. */
void gaps_warn(const struct gaps *gaps, uint64_t waiting_children, const volatile struct pk_control *control);
