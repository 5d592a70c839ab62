#include "report/intervals.h"

struct intervals intervals_begin(struct trace_source *source, struct table *totals, uint64_t start_ns)
{
	return (struct intervals){ source, totals, { .time_ns = start_ns } };
}

struct table *intervals_subtract(struct intervals *intervals)
{
	struct table *totals = source_read_totals(intervals->source);

	if (!totals)
		return NULL;
	struct table *change = table_subtract(totals, intervals->totals);

	table_free(intervals->totals);
	intervals->totals = totals;
	return change;
}

struct table *intervals_next(struct intervals *intervals)
{
	uint64_t end_ns = source_end_interval(intervals->source);
	struct table *change = intervals_subtract(intervals);

	if (!change)
		return NULL;
	source_add_extremes(intervals->source, change);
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

struct table *rows_name_late_frames(struct trace_source *source, const struct table_shape *shape,
				    const struct row *const *rows, size_t count)
{
	const char *names[PROBEKIT_MAX_KEYS + 1] = { 0 };
	struct table *numbered =
		table_new(&(struct table_shape){ .key_count = shape->key_count + 1, .key_names = names });

	for (size_t i = 0; i < count; i++) {
		struct cell keys[PROBEKIT_MAX_KEYS + 1] = { 0 };

		for (size_t key = 0; rows[i]->keys && key < shape->key_count; key++)
			keys[key] = rows[i]->keys[key];
		keys[shape->key_count] = (struct cell){ .kind = CELL_INTEGER, .integer = i };
		table_add(numbered, &(struct row){ .probe = rows[i]->probe, .keys = keys });
	}
	numbered = source_name_late_frames(source, numbered);
	for (size_t i = 0; i < count; i++) {
		numbered->rows.items[i]->is_other = rows[i]->is_other;
		if (!rows[i]->keys)
			numbered->rows.items[i]->keys = NULL;
	}
	return numbered;
}
