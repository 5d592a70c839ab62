/* A table of totals as its schema describes it. */
#pragma once

#include "report/profile.h"

/* An empty table of the schema's shape. */
struct table *totals_new_table(const struct schema *schema);
/* Waits off the CPU are not hits. */
uint64_t totals_count_hits(const struct table *table);
struct profile totals_as_profile(const struct schema *schema, const struct table *table, size_t top);
