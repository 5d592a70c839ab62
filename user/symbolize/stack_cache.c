#include "symbolize/stack_cache.h"

#include <stdlib.h>

#include "base/hashmap.h"
#include "base/memory.h"
#include "records.h"

struct stack_cache {
	struct arena arena;
	struct hashmap by_frames, by_id;
	/*
	 * The snapshot of a span that never ends is never released. So there are two generations: when the young one is
	 * full, the old one is dropped, and the young one takes its place.
	 */
	struct hashmap young_snapshots, old_snapshots;
	size_t most_waiting;
};

struct stack_cache *stack_cache_new(size_t most_waiting)
{
	struct stack_cache *cache = xcalloc(1, sizeof(*cache));

	cache->most_waiting = most_waiting;
	return cache;
}

void stack_cache_free(struct stack_cache *cache)
{
	if (!cache)
		return;
	hashmap_free(&cache->by_frames);
	hashmap_free(&cache->by_id);
	hashmap_free(&cache->young_snapshots);
	hashmap_free(&cache->old_snapshots);
	arena_free(&cache->arena);
	free(cache);
}

/* The symbolizer keeps its strings, so their addresses tell frames apart. Offsets in a function are shown too. */
static struct stack *keep(struct stack_cache *cache, const struct stack *stack)
{
	size_t count = 0;
	uint64_t *identity = xcalloc(3 * stack->count + 1, sizeof(*identity));

	identity[count++] = stack->is_cut;
	array_each(frame, stack->frames, stack->count) {
		identity[count++] = (uintptr_t)(frame->place ?: (const void *)frame->function);
		identity[count++] = (uintptr_t)frame->file;
		identity[count++] = frame->offset;
	}
	void **kept = hashmap_slot(&cache->by_frames, identity, count * sizeof(*identity));

	free(identity);
	if (!*kept) {
		struct stack *copy = arena_copy(&cache->arena, stack, sizeof(*stack));

		copy->frames = arena_copy(&cache->arena, stack->frames, stack->count * sizeof(*stack->frames));
		*kept = copy;
	}
	return *kept;
}

static void remember_snapshot(struct stack_cache *cache, uint64_t id, struct stack *stack)
{
	if (cache->young_snapshots.count >= cache->most_waiting) {
		hashmap_free(&cache->old_snapshots);
		cache->old_snapshots = cache->young_snapshots;
		cache->young_snapshots = (struct hashmap){ 0 };
	}
	*hashmap_slot(&cache->young_snapshots, &id, sizeof(id)) = stack;
}

static struct stack *find_snapshot(struct stack_cache *cache, uint64_t id)
{
	struct stack *stack = hashmap_get(&cache->young_snapshots, &id, sizeof(id));

	if (!stack && (stack = hashmap_remove(&cache->old_snapshots, &id, sizeof(id))))
		remember_snapshot(cache, id, stack);
	return stack;
}

const struct stack *stack_cache_add(struct stack_cache *cache, uint64_t id, const struct stack *stack)
{
	struct stack *kept = keep(cache, stack);

	if (id & PK_SNAPSHOT_ID)
		remember_snapshot(cache, id, kept);
	else
		*hashmap_slot(&cache->by_id, &id, sizeof(id)) = kept;
	return kept;
}

const struct stack *stack_cache_find(struct stack_cache *cache, uint64_t id)
{
	return id & PK_SNAPSHOT_ID ? find_snapshot(cache, id) : hashmap_get(&cache->by_id, &id, sizeof(id));
}

void stack_cache_release(struct stack_cache *cache, uint64_t id)
{
	if (id & PK_SNAPSHOT_ID)
		hashmap_remove(&cache->young_snapshots, &id, sizeof(id));
}
