/* Cuts a running trace into the seconds of the wall clock, for all that follow it over time. */
#pragma once

#include "report/intervals.h"

struct seconds {
	struct period period;	/* the latest second, in Unix time */
	struct summary summary; /* the trace's counters at its end */
	uint64_t due_ns;	/* when the next one ends, on the monotonic clock */

	struct intervals intervals;
	bool takes_extremes;
	uint64_t start_ns;
	int64_t wall_offset_ns;
};

/* Call it as the trace starts. A source gives exact extremes to one reader only, which with -i is not this one. */
struct seconds seconds_begin(struct trace_source *source, bool takes_extremes);
/* Ends a second, and gives what was added in it, for table_free(). A late call makes it longer. NULL, with an error. */
struct table *seconds_next(struct seconds *seconds);
/* Takes a zeroed one too. */
void seconds_free(struct seconds *seconds);
