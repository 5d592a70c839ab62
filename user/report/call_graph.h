/* Puts calls, which arrive as each returns and with threads interleaved, back into trees. */
#pragma once

#include "report/model.h"

/* The most memory that calls waiting for their roots may take, over all threads. */
#define CALL_GRAPH_MAX_BYTES (64UL << 20)

struct call {
	const struct event *event;
	uint32_t depth; /* 0 for the root */
};

struct call_tree {
	const struct call *calls; /* in the order they were made, so the root is first */
	size_t count;
	uint64_t dropped; /* calls of this tree that found no room */
};

struct call_graph;

struct call_graph *call_graph_new(size_t max_bytes);
/* Takes NULL too. */
void call_graph_free(struct call_graph *graph);

/*
 * Returns the thread's tree at a CALL_ROOT, a tree of one for a CALL_PLAIN, and otherwise NULL. The tree holds until
 * the next call on `graph`, and no longer than `event`.
 */
const struct call_tree *call_graph_add(struct call_graph *graph, const struct event *event);
/* The sum of `dropped` over all trees that were returned. It belongs in the summary's `calls_dropped`. */
uint64_t call_graph_dropped(const struct call_graph *graph);
