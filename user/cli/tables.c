#include "cli/tables.h"

#include "report/totals.h"

int show_totals(struct output *output, const struct schema *schema, struct table *table, size_t top,
		const struct period *period)
{
	struct profile profile = totals_as_profile(schema, table, top);

	table->order = output_order(output);
	table_keep_top(table, profile.event ? 0 : top);
	return profile.event ? output_profile(output, &profile, period) : output_table(output, table, period);
}

int show_next_interval(struct output *output, struct intervals *intervals, size_t top)
{
	struct table *change = intervals_next(intervals);

	if (!change)
		return -1;
	int failed = show_totals(output, source_schema(intervals->source), change, top, &intervals->period);

	table_free(change);
	return failed;
}
