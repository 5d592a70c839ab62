/* Reads the totals in the kernel's maps into a table. It changes nothing there, so any number of readers may. */
#pragma once

#include "loader/result_maps.h"
#include "report/cells.h"
#include "report/profile.h"

struct totals_source {
	const struct schema *schema;
	struct result_maps maps;
	struct stacks *stacks; /* NULL where there are none */
};

/* An empty table of the schema's shape. */
struct table *totals_new_table(const struct schema *schema);
/* All that has been counted so far, with a row of 0 for each probe that has no hits. NULL, with an error. */
struct table *totals_read(const struct totals_source *source);
/* Gives the rows of one interval's table their exact extremes, and frees the room that those took in the kernel. */
void totals_take_extremes(const struct totals_source *source, uint64_t interval, struct table *change);

uint64_t totals_count_hits(const struct table *table);
/* All but `events`, `elapsed_ns`, and what only the tracer can know. */
int totals_read_counters(const struct result_maps *maps, struct summary *summary);
struct profile totals_as_profile(const struct schema *schema, const struct table *table, size_t top);
