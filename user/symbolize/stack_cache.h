/* Stacks that have been named, by the number that an event or a key carries. Equal stacks are stored once. */
#pragma once

#include "report/model.h"

struct stack_cache;

/* Up to `most_waiting` snapshots' stacks are sure to be kept until they are used. */
struct stack_cache *stack_cache_new(size_t most_waiting);
/* Takes NULL too. */
void stack_cache_free(struct stack_cache *cache);

/* Gives its copy, which lasts as long as the cache. The frames' strings are a symbolizer's, and are not copied. */
const struct stack *stack_cache_add(struct stack_cache *cache, uint64_t id, const struct stack *stack);
/* NULL if it was never added, or is a snapshot's that has been dropped. */
const struct stack *stack_cache_find(struct stack_cache *cache, uint64_t id);
/* No later event will have this number. */
void stack_cache_release(struct stack_cache *cache, uint64_t id);
