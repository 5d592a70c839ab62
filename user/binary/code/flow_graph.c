#include "binary/code/flow_graph.h"

#include <stdlib.h>
#include <sys/param.h>

#include "binary/code/body.h"

void flow_graph_add_body(struct flow_graph *graph, struct binary *file, uint64_t address, struct arena *arena)
{
	struct body body;

	vec_each(node, &graph->nodes)
		if (node->instruction.address == address)
			return;
	if (!body_at(file, address, arena, &body))
		return;
	graph->is_doubtful |= !body.is_sound;
	vec_each(instruction, &body.instructions)
		vec_push(arena, &graph->nodes, (struct flow_node){ *instruction, .rank = NO_NODE });
}

uint32_t flow_node_at(const struct flow_graph *graph, uint64_t address)
{
	size_t count = vec_count_up_to(&graph->nodes, instruction.address, address);

	return count && graph->nodes.items[count - 1].instruction.address == address ? (uint32_t)count - 1 : NO_NODE;
}

static void add_edge(struct flow_graph *graph, uint32_t from, uint32_t to, struct arena *arena)
{
	if (from == NO_NODE || to == NO_NODE)
		return;
	vec_push(arena, &graph->nodes.items[from].next, to);
	vec_push(arena, &graph->nodes.items[to].previous, from);
}

static void add_direct_edges(struct flow_graph *graph, struct arena *arena)
{
	bool follows_code = false;

	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		const struct instruction *at = &graph->nodes.items[i].instruction;

		if (at->flow == FLOW_BRANCH || at->flow == FLOW_JUMP)
			add_edge(graph, i, flow_node_at(graph, at->target), arena);
		/* The padding that aligns a jump's target is never run. */
		follows_code = at->flow < FLOW_JUMP && (follows_code || !at->is_padding || !i);
		if (follows_code)
			add_edge(graph, i, flow_node_at(graph, at->address + at->size), arena);
	}
}

/* Jump tables are not read. Code that nothing else leads to is taken for a case of the switch before it. */
static void add_switch_edges(struct flow_graph *graph, uint32_t entry, struct arena *arena)
{
	uint32_t jump = NO_NODE;

	for (uint32_t i = 0; i < graph->nodes.count && jump == NO_NODE; i++)
		if (graph->nodes.items[i].instruction.flow == FLOW_INDIRECT_JUMP)
			jump = i;
	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		const struct flow_node *node = &graph->nodes.items[i];

		if (i != entry && !node->previous.count && !node->instruction.is_padding)
			add_edge(graph, jump, i, arena);
		if (node->instruction.flow == FLOW_INDIRECT_JUMP)
			jump = i;
	}
}

/* A depth-first search, which appends to `order` in postorder. Until that is reversed, `rank` counts edges. */
static void search_from(struct flow_graph *graph, uint32_t root, bool is_entry, struct arena *arena)
{
	node_list path = { 0 };

	if (root == NO_NODE || graph->nodes.items[root].rank != NO_NODE)
		return;
	graph->nodes.items[root].rank = 0;
	vec_push(arena, &path, root);
	while (path.count) {
		struct flow_node *node = &graph->nodes.items[path.items[path.count - 1]];

		if (node->rank == node->next.count) {
			node->is_reached = is_entry;
			vec_push(arena, &graph->order, path.items[--path.count]);
			continue;
		}
		uint32_t next = node->next.items[node->rank++];

		if (graph->nodes.items[next].rank == NO_NODE) {
			graph->nodes.items[next].rank = 0;
			vec_push(arena, &path, next);
		}
	}
}

static int compare_nodes(const void *left, const void *right)
{
	const struct flow_node *a = left, *b = right;

	return ORDER_OF(a->instruction.address, b->instruction.address);
}

void flow_graph_finish(struct flow_graph *graph, uint64_t entry, struct arena *arena)
{
	if (!graph->nodes.count)
		return;
	qsort(graph->nodes.items, graph->nodes.count, sizeof(*graph->nodes.items), compare_nodes);
	add_direct_edges(graph, arena);
	add_switch_edges(graph, flow_node_at(graph, entry), arena);
	search_from(graph, flow_node_at(graph, entry), true, arena);
	for (int takes_any = 0; takes_any <= 1; takes_any++)
		for (uint32_t i = 0; i < graph->nodes.count; i++)
			if (takes_any || !graph->nodes.items[i].previous.count)
				search_from(graph, i, false, arena);
	for (size_t low = 0, high = graph->order.count - 1; low < high; low++, high--) {
		uint32_t swapped = graph->order.items[low];

		graph->order.items[low] = graph->order.items[high];
		graph->order.items[high] = swapped;
	}
	for (uint32_t rank = 0; rank < graph->order.count; rank++)
		graph->nodes.items[graph->order.items[rank]].rank = rank;
}

static uint8_t *new_bits(const struct flow_graph *graph, struct arena *arena)
{
	return arena_array(arena, howmany(graph->nodes.count, NBBY), 1);
}

/* Appends the nodes that lead to `last` from the loop's head, but for those that it already has. */
static void grow_loop(const struct flow_graph *graph, struct flow_loop *loop, uint32_t last, struct arena *arena,
		      node_list *nodes)
{
	size_t done = nodes->count;

	setbit(loop->members, loop->head);
	if (isset(loop->members, last))
		return;
	setbit(loop->members, last);
	vec_push(arena, nodes, last);
	for (; done < nodes->count; done++) {
		vec_each(previous, &graph->nodes.items[nodes->items[done]].previous) {
			if (graph->nodes.items[*previous].rank > graph->nodes.items[loop->head].rank &&
			    isclr(loop->members, *previous)) {
				setbit(loop->members, *previous);
				vec_push(arena, nodes, *previous);
			}
		}
	}
}

void flow_loop_nodes(const struct flow_graph *graph, uint32_t head, uint32_t last, struct arena *arena,
		     node_list *nodes)
{
	vec_push(arena, nodes, head);
	grow_loop(graph, &(struct flow_loop){ head, new_bits(graph, arena) }, last, arena, nodes);
}

void flow_graph_list_loops(struct flow_graph *graph, struct arena *arena)
{
	struct arena scratch = { 0 };
	node_list nodes = { 0 };

	for (uint32_t head = 0; !graph->has_loops_listed && head < graph->nodes.count; head++) {
		struct flow_loop *loop = NULL;

		vec_each(last, &graph->nodes.items[head].previous) {
			if (graph->nodes.items[*last].rank < graph->nodes.items[head].rank)
				continue;
			loop = loop
				       ?: vec_push(arena, &graph->loops,
						   (struct flow_loop){ head, new_bits(graph, arena) });
			nodes.count = 0;
			grow_loop(graph, loop, *last, &scratch, &nodes);
		}
	}
	graph->has_loops_listed = true;
	arena_free(&scratch);
}
