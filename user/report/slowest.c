#include "report/slowest.h"

#include <stdlib.h>

#include "base/vec.h"

struct slowest {
	size_t limit;
	VEC(struct event *) heap; /* the fastest is first */
	VEC(const struct event *) sorted;
	struct arena arena;
};

struct slowest *slowest_new(size_t limit)
{
	struct slowest *slowest = xcalloc(1, sizeof(*slowest));

	slowest->limit = limit;
	return slowest;
}

void slowest_free(struct slowest *slowest)
{
	if (!slowest)
		return;
	vec_each(event, &slowest->heap)
		free(*event);
	arena_free(&slowest->arena);
	free(slowest);
}

uint64_t slowest_threshold(const struct slowest *slowest)
{
	if (slowest->heap.count < slowest->limit)
		return 0;
	return slowest->heap.count ? slowest->heap.items[0]->duration_ns + 1 : UINT64_MAX;
}

static void push(struct slowest *slowest, struct event *event)
{
	size_t at = slowest->heap.count;

	vec_push(&slowest->arena, &slowest->heap, event);
	struct event **heap = slowest->heap.items;

	for (; at && heap[(at - 1) / 2]->duration_ns > event->duration_ns; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = event;
}

static void replace_fastest(struct slowest *slowest, struct event *event)
{
	struct event **heap = slowest->heap.items;
	size_t at = 0;

	free(heap[0]);
	for (size_t child = 1; child < slowest->heap.count; child = at * 2 + 1) {
		if (child + 1 < slowest->heap.count && heap[child + 1]->duration_ns < heap[child]->duration_ns)
			child++;
		if (heap[child]->duration_ns >= event->duration_ns)
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = event;
}

void slowest_offer(struct slowest *slowest, const struct event *event)
{
	if (slowest->heap.count < slowest->limit)
		push(slowest, event_clone(event));
	else if (slowest->heap.count && event->duration_ns > slowest->heap.items[0]->duration_ns)
		replace_fastest(slowest, event_clone(event));
}

static int compare_events(const void *left_item, const void *right_item)
{
	const struct event *left = *(const struct event *const *)left_item;
	const struct event *right = *(const struct event *const *)right_item;

	return ORDER_OF(right->duration_ns, left->duration_ns) ?: ORDER_OF(left->time_ns, right->time_ns);
}

const struct event *const *slowest_events(struct slowest *slowest, size_t *count)
{
	slowest->sorted.count = 0;
	vec_each(event, &slowest->heap)
		vec_push(&slowest->arena, &slowest->sorted, *event);
	*count = slowest->sorted.count;
	if (*count)
		qsort(slowest->sorted.items, *count, sizeof(struct event *), compare_events);
	return slowest->sorted.items;
}
