/* Gives the named stack for the number that an event or a key carries. */
#pragma once

#include "symbolize/symbolizer.h"

struct stacks;

/* `map` is the kernel's table of stacks. Up to `most_waiting` snapshots are sure to be kept until they are used. */
struct stacks *stacks_new(struct symbolizer *symbolizer, int map, bool has_build_ids, size_t most_waiting);
/* Takes NULL too. */
void stacks_free(struct stacks *stacks);

/* Unwinds it now, for the event that will name it. */
void stacks_add_snapshot(struct stacks *stacks, const void *record, size_t size);
/* NULL if it is gone. The result lasts as long as `stacks`. */
const struct stack *stacks_find(struct stacks *stacks, uint64_t id);
/* No later event will have this number. */
void stacks_release(struct stacks *stacks, uint64_t id);
/* Names what is new in the kernel's table, so that the symbolizer may forget the processes that have gone. */
void stacks_name_new(struct stacks *stacks);
