/*
 * A thread's calls are kept in the order they returned. One call is inside another if it started no earlier and
 * returned sooner, so sorting by start gives call order, and the order of return gives the depths. That needs no end
 * times, and so holds even where the clock is too coarse to tell them apart.
 */
#include "report/call_graph.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hashmap.h"
#include "base/memory.h"

/* When room runs out, a thread that was silent for this long gives up its calls: it may have died inside its root. */
#define STALE_NS (5 * NS_PER_SECOND)

struct returned_call {
	struct event *event;
	size_t order;
};

struct thread {
	struct returned_call *calls;
	size_t count, capacity, bytes;
	uint64_t dropped, last_return_ns;
};

struct call_graph {
	struct hashmap threads;
	size_t bytes, max_bytes;
	uint64_t dropped, next_sweep_ns;
	struct thread *finished; /* owns the events of `tree` */
	struct call *calls;
	struct call_tree tree;
};

struct call_graph *call_graph_new(size_t max_bytes)
{
	struct call_graph *graph = xcalloc(1, sizeof(*graph));

	graph->max_bytes = max_bytes;
	return graph;
}

static void release_calls(struct call_graph *graph, struct thread *thread)
{
	for (size_t i = 0; i < thread->count; i++)
		free(thread->calls[i].event);
	free(thread->calls);
	graph->bytes -= thread->bytes;
	*thread = (struct thread){ .dropped = thread->dropped + thread->count };
}

static void free_thread(struct call_graph *graph, struct thread *thread)
{
	if (thread)
		release_calls(graph, thread);
	free(thread);
}

void call_graph_free(struct call_graph *graph)
{
	if (!graph)
		return;
	hashmap_each(entry, &graph->threads)
		free_thread(graph, entry->value);
	hashmap_free(&graph->threads);
	free_thread(graph, graph->finished);
	free(graph->calls);
	free(graph);
}

static void sweep_stale_threads(struct call_graph *graph, uint64_t now_ns)
{
	if (now_ns < graph->next_sweep_ns)
		return;
	graph->next_sweep_ns = now_ns + NS_PER_SECOND;
	hashmap_each(entry, &graph->threads) {
		struct thread *thread = entry->value;

		if (thread->last_return_ns + STALE_NS < now_ns)
			release_calls(graph, thread);
	}
}

/* Each CPU has an idle task, and all of them have tid 0. */
static uint64_t thread_of(const struct event *event)
{
	return event->tid ?: (event->cpu + 1ULL) << 32;
}

static void keep_inner_call(struct call_graph *graph, const struct event *event)
{
	void **slot = hashmap_slot(&graph->threads, &(uint64_t){ thread_of(event) }, sizeof(uint64_t));
	size_t size = event_clone_size(event) + sizeof(struct returned_call);

	if (!*slot)
		*slot = xcalloc(1, sizeof(struct thread));
	struct thread *thread = *slot;

	thread->last_return_ns = event->time_ns + event->duration_ns;
	if (graph->bytes + size > graph->max_bytes)
		sweep_stale_threads(graph, thread->last_return_ns);
	if (graph->bytes + size > graph->max_bytes) {
		thread->dropped++;
		return;
	}
	if (thread->count == thread->capacity) {
		thread->capacity = thread->capacity * 2 + 16;
		thread->calls = xreallocarray(thread->calls, thread->capacity, sizeof(*thread->calls));
	}
	thread->calls[thread->count] = (struct returned_call){ event_clone(event), thread->count };
	thread->count++;
	thread->bytes += size;
	graph->bytes += size;
}

static int compare_starts(const void *left_item, const void *right_item)
{
	const struct returned_call *left = left_item, *right = right_item;

	return ORDER_OF(left->event->time_ns, right->event->time_ns) ?: ORDER_OF(right->order, left->order);
}

static void add_inner_calls(struct call_graph *graph, struct thread *thread, uint64_t root_start_ns)
{
	size_t *open_orders = xcalloc(thread->count, sizeof(*open_orders));
	uint32_t open_count = 0;

	qsort(thread->calls, thread->count, sizeof(*thread->calls), compare_starts);
	array_each(call, thread->calls, thread->count) {
		if (call->event->time_ns < root_start_ns)
			continue;
		while (open_count && open_orders[open_count - 1] < call->order)
			open_count--;
		open_orders[open_count++] = call->order;
		graph->calls[graph->tree.count++] = (struct call){ call->event, open_count };
	}
	free(open_orders);
}

static const struct call_tree *build_tree(struct call_graph *graph, const struct event *root)
{
	struct thread *thread = graph->finished;

	graph->calls = xreallocarray(graph->calls, 1 + (thread ? thread->count : 0), sizeof(*graph->calls));
	graph->calls[0] = (struct call){ .event = root };
	graph->tree = (struct call_tree){ graph->calls, 1, thread ? thread->dropped : 0 };
	graph->dropped += graph->tree.dropped;
	if (thread && thread->count)
		add_inner_calls(graph, thread, root->time_ns);
	return &graph->tree;
}

const struct call_tree *call_graph_add(struct call_graph *graph, const struct event *event)
{
	free_thread(graph, graph->finished);
	graph->finished = NULL;
	if (event->call_role == CALL_INNER) {
		keep_inner_call(graph, event);
		return NULL;
	}
	if (event->call_role != CALL_PLAIN)
		graph->finished = hashmap_remove(&graph->threads, &(uint64_t){ thread_of(event) }, sizeof(uint64_t));
	return event->call_role == CALL_REJECTED_ROOT ? NULL : build_tree(graph, event);
}

uint64_t call_graph_dropped(const struct call_graph *graph)
{
	return graph->dropped;
}
