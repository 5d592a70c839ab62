/* A table of totals as its schema describes it. */
#pragma once

#include "report/profile.h"

/* An empty table of the schema's shape. */
struct table *totals_new_table(const struct schema *schema);
/* Waits off the CPU are not hits. */
uint64_t totals_count_hits(const struct table *table);
struct profile totals_as_profile(const struct schema *schema, const struct table *table, size_t top);

/* Adds the figures of one row to those of another, whose buckets are in `arena`. */
static inline void row_add(struct row *into, const struct row *from, bool has_hist, struct arena *arena)
{
	if (has_hist)
		histogram_merge(arena, &into->hist, into->count, &from->hist, from->count);
	into->count += from->count;
	into->sum += from->sum;
	into->sum_unreadable += from->sum_unreadable;
}

#define TELLING_FRAMES 3

/* Of a stack, only the frames that profile_group() can put a sample or a wait down to. They are put in `frames`. */
struct stack stack_of_telling_frames(const struct stack *stack, bool is_wait, struct frame frames[TELLING_FRAMES]);
