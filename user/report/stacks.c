#include "report/stacks.h"

#include <stdlib.h>

#include "base/hashmap.h"
#include "base/memory.h"
#include "loader/result_maps.h"
#include "records.h"

struct stacks {
	struct symbolizer *symbolizer;
	int map;
	bool has_build_ids;
	struct arena arena;
	struct hashmap by_frames, by_id;
	/* The snapshots of spans that never end are never asked for, so the old ones are dropped wholesale. */
	struct hashmap young_snapshots, old_snapshots;
	size_t most_waiting;
};

struct stacks *stacks_new(struct symbolizer *symbolizer, int map, bool has_build_ids, size_t most_waiting)
{
	struct stacks *stacks = xcalloc(1, sizeof(*stacks));

	*stacks = (struct stacks){ symbolizer, map, has_build_ids, .most_waiting = most_waiting };
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	hashmap_free(&stacks->by_frames);
	hashmap_free(&stacks->by_id);
	hashmap_free(&stacks->young_snapshots);
	hashmap_free(&stacks->old_snapshots);
	arena_free(&stacks->arena);
	free(stacks);
}

/* The symbolizer keeps its strings, so their addresses tell frames apart. Offsets in a function are shown too. */
static struct stack *keep(struct stacks *stacks, const struct stack *stack)
{
	size_t count = 0;
	uint64_t *identity = xcalloc(3 * stack->count + 1, sizeof(*identity));

	identity[count++] = stack->is_cut;
	for (const struct frame *frame = stack->frames; frame < stack->frames + stack->count; frame++) {
		identity[count++] = (uintptr_t)frame->function;
		identity[count++] = (uintptr_t)frame->file;
		identity[count++] = frame->offset;
	}
	void **kept = hashmap_slot(&stacks->by_frames, identity, count * sizeof(*identity));

	free(identity);
	if (!*kept) {
		struct stack *copy = arena_copy(&stacks->arena, stack, sizeof(*stack));

		copy->frames = arena_copy(&stacks->arena, stack->frames, stack->count * sizeof(*stack->frames));
		*kept = copy;
	}
	return *kept;
}

static void remember_snapshot(struct stacks *stacks, uint64_t id, struct stack *stack)
{
	if (stacks->young_snapshots.count >= stacks->most_waiting) {
		hashmap_free(&stacks->old_snapshots);
		stacks->old_snapshots = stacks->young_snapshots;
		stacks->young_snapshots = (struct hashmap){ 0 };
	}
	*hashmap_slot(&stacks->young_snapshots, &id, sizeof(id)) = stack;
}

void stacks_add_snapshot(struct stacks *stacks, const void *record, size_t size)
{
	const struct pk_snapshot *snapshot = record;

	if (size >= sizeof(*snapshot) && snapshot->size <= size - sizeof(*snapshot))
		remember_snapshot(stacks, snapshot->id, keep(stacks, symbolizer_unwind(stacks->symbolizer, snapshot)));
}

static struct stack *find_snapshot(struct stacks *stacks, uint64_t id)
{
	struct stack *stack = hashmap_get(&stacks->young_snapshots, &id, sizeof(id));

	if (!stack && (stack = hashmap_remove(&stacks->old_snapshots, &id, sizeof(id))))
		remember_snapshot(stacks, id, stack);
	return stack;
}

const struct stack *stacks_find(struct stacks *stacks, uint64_t id)
{
	union {
		struct pk_walked_stack walked;
		struct probekit_stack pinned;
	} stored;

	if (id & PK_SNAPSHOT_ID)
		return find_snapshot(stacks, id);
	struct stack *stack = hashmap_get(&stacks->by_id, &id, sizeof(id));

	if (stack || !result_map_find(stacks->map, &id, &stored))
		return stack;
	stack = keep(stacks, stacks->has_build_ids
				     ? symbolizer_name_pinned(stacks->symbolizer, &stored.pinned)
				     : symbolizer_name(stacks->symbolizer, &stored.walked.head, stored.walked.user));
	return *hashmap_slot(&stacks->by_id, &id, sizeof(id)) = stack;
}

void stacks_release(struct stacks *stacks, uint64_t id)
{
	if (id & PK_SNAPSHOT_ID)
		hashmap_remove(&stacks->young_snapshots, &id, sizeof(id));
}

static void name_stack(void *stacks, const void *id, const void *value __attribute__((unused)))
{
	stacks_find(stacks, *(const uint64_t *)id);
}

void stacks_name_new(struct stacks *stacks)
{
	result_map_visit_keys(stacks->map, sizeof(uint64_t), name_stack, stacks);
}
