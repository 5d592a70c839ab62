/* What changed in each interval. A source's totals only grow, so that is the difference between two readings. */
#pragma once

#include "report/source.h"

/* Which stretch of time a table or a profile covers. NULL stands for the whole of a run without intervals. */
struct period {
	bool is_total;	  /* the cumulative table that closes a run with intervals; the rest is then unused */
	uint64_t number;  /* from 1 */
	uint64_t time_ns; /* of its end, on the clock of events */
	uint64_t length_ns;
	bool is_unix_time; /* `time_ns` is not on that clock, as in a recording, which outlasts a boot */
};

struct intervals {
	struct trace_source *source;
	struct table *totals; /* the latest reading */
	struct period period; /* the latest interval; its number is 0 until one has ended */
};

/* Takes over `totals`, the reading at `start_ns`, which is NULL if nothing had been counted by then. */
struct intervals intervals_begin(struct trace_source *source, struct table *totals, uint64_t start_ns);
/* Ends an interval, and gives what was added in it, for table_free(). NULL, with an error. */
struct table *intervals_next(struct intervals *intervals);
/* The same without a period or exact extremes, so it does not disturb another reader of intervals. */
struct table *intervals_subtract(struct intervals *intervals);
/* Takes a zeroed one too. */
void intervals_free(struct intervals *intervals);

/*
 * As source_name_late_frames(), but no rows merge: the new table has one for each of `rows`, in their order, with only
 * its probe and keys. It has a last key of its own, beyond those of `shape`.
 */
struct table *rows_name_late_frames(struct trace_source *source, const struct table_shape *shape,
				    const struct row *const *rows, size_t count);

/* When the interval that `now_ns` is in ends. A report that was late does not shift the later ones. */
static inline uint64_t interval_end_ns(uint64_t start_ns, uint64_t length_ns, uint64_t now_ns)
{
	return start_ns + ((now_ns - start_ns) / length_ns + 1) * length_ns;
}
