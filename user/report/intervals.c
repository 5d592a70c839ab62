#include "report/intervals.h"

struct intervals intervals_begin(struct trace_source *source, struct table *totals, uint64_t start_ns)
{
	return (struct intervals){ source, totals, { .time_ns = start_ns } };
}

struct table *intervals_next(struct intervals *intervals)
{
	uint64_t end_ns = source_end_interval(intervals->source);
	struct table *totals = source_read_totals(intervals->source);

	if (!totals)
		return NULL;
	struct table *change = table_subtract(totals, intervals->totals);

	source_add_extremes(intervals->source, change);
	table_free(intervals->totals);
	intervals->totals = totals;
	intervals->period = (struct period){ .number = intervals->period.number + 1,
					     .time_ns = end_ns,
					     .length_ns = end_ns - intervals->period.time_ns };
	return change;
}

void intervals_free(struct intervals *intervals)
{
	table_free(intervals->totals);
	intervals->totals = NULL;
}
