/* Shows totals as their schema calls for: as a table or as a profile. */
#pragma once

#include "output/output.h"
#include "plan/schema.h"

/* Leaves the table fit only for table_free(). `top` is 0 for all rows. */
int show_totals(struct output *output, const struct schema *schema, struct table *table, size_t top,
		const struct period *period);
/* Ends an interval, and shows what was added in it. */
int show_next_interval(struct output *output, struct intervals *intervals, size_t top);
