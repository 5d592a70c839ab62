#include "binary/code/passes.h"

#define MAX_RETRIES 16

/* The states in which paths can come to an instruction, as bits. */
enum {
	OUTSIDE = 1,
	BEGUN = 2,
};

static bool is_root(const struct flow_graph *graph, const struct flow_node *node)
{
	vec_each(previous, &node->previous)
		if (graph->nodes.items[*previous].rank < node->rank &&
		    graph->nodes.items[*previous].is_reached == node->is_reached)
			return false;
	return true;
}

static uint8_t state_before(const struct flow_graph *graph, const struct flow_node *node, const uint8_t *after,
			    bool takes_handlers, bool takes_loops)
{
	uint8_t state = (node->is_reached || takes_handlers) && is_root(graph, node) ? OUTSIDE : 0;

	vec_each(previous, &node->previous)
		if (takes_loops || graph->nodes.items[*previous].rank < node->rank)
			state |= after[*previous];
	return state;
}

struct marked_walk {
	const struct flow_graph *graph;
	pass_mark_list *marks;
	uint8_t *after;
	bool is_exact;
};

/* Gives whether any state has changed. */
static bool walk_marks(struct marked_walk *walk)
{
	bool has_changed = false;

	vec_each(index, &walk->graph->order) {
		uint8_t state = state_before(walk->graph, &walk->graph->nodes.items[*index], walk->after, true, true);
		size_t at = *index ? vec_count_up_to(walk->marks, node, *index - 1) : 0;

		for (; state && at < walk->marks->count && walk->marks->items[at].node == *index; at++) {
			struct pass_mark *mark = &walk->marks->items[at];

			mark->is_start = mark->is_inside && (state & OUTSIDE);
			walk->is_exact &= !mark->is_inside || state != (OUTSIDE | BEGUN);
			state = mark->is_inside ? BEGUN : OUTSIDE;
		}
		has_changed |= state != walk->after[*index];
		walk->after[*index] = state;
	}
	return has_changed;
}

bool passes_by_marks(const struct flow_graph *graph, pass_mark_list *marks)
{
	struct arena scratch = { 0 };
	struct marked_walk walk = { graph, marks, arena_array(&scratch, graph->nodes.count, 1), true };

	while (walk_marks(&walk))
		;
	arena_free(&scratch);
	return walk.is_exact;
}

struct code_walk {
	const struct flow_graph *graph;
	bool *may_start;
	uint8_t *after;
	bool takes_handlers;
	struct arena *arena;
	node_list starts;
};

/* Gives the first node that some paths reach before any start, and others after one; or NO_NODE. */
static uint32_t walk_code(struct code_walk *walk)
{
	uint32_t first_mixed = NO_NODE;

	walk->starts.count = 0;
	vec_each(index, &walk->graph->order) {
		uint8_t state = state_before(walk->graph, &walk->graph->nodes.items[*index], walk->after,
					     walk->takes_handlers, false);

		if (walk->may_start[*index] && state == OUTSIDE) {
			vec_push(walk->arena, &walk->starts, *index);
			state = BEGUN;
		} else if (walk->may_start[*index] && state == (OUTSIDE | BEGUN) && first_mixed == NO_NODE) {
			first_mixed = *index;
		}
		walk->after[*index] = state;
	}
	return first_mixed;
}

/* Code that always goes on to `join` need not be a start, as that one will do. Gives whether there was any. */
static bool defer_to(struct code_walk *walk, uint32_t join)
{
	const struct flow_graph *graph = walk->graph;
	bool *leads_there = arena_array(walk->arena, graph->nodes.count, sizeof(bool)), has_any = false;

	leads_there[join] = true;
	for (uint32_t rank = graph->nodes.items[join].rank; rank-- > 0;) {
		uint32_t index = graph->order.items[rank];
		const struct flow_node *node = &graph->nodes.items[index];

		leads_there[index] = node->next.count > 0;
		vec_each(next, &node->next)
			leads_there[index] &= leads_there[*next] && *next != index;
		has_any |= leads_there[index] && walk->may_start[index];
		walk->may_start[index] &= !leads_there[index];
	}
	return has_any;
}

bool passes_by_code(const struct flow_graph *graph, const bool *is_inside, struct arena *arena, node_list *starts)
{
	struct arena scratch = { 0 };
	size_t count = graph->nodes.count;
	struct code_walk walk = { graph, arena_copy(&scratch, is_inside, count * sizeof(bool)),
				  arena_array(&scratch, count, 1), true, .arena = &scratch };

	/* An exception handler cleans up after lines that have begun already, so it counts only if nothing else does.
	 */
	for (size_t i = 0; i < count; i++)
		walk.takes_handlers &= !(is_inside[i] && graph->nodes.items[i].is_reached);
	uint32_t mixed = walk_code(&walk);

	for (int retries = 0; mixed != NO_NODE && retries < MAX_RETRIES && defer_to(&walk, mixed); retries++)
		mixed = walk_code(&walk);
	vec_each(start, &walk.starts)
		vec_push(arena, starts, *start);
	arena_free(&scratch);
	return mixed == NO_NODE;
}

static bool fits_loop(const struct flow_graph *graph, uint32_t head, uint32_t last, const bool *is_inside,
		      const node_list *starts)
{
	struct arena scratch = { 0 };
	node_list loop = { 0 };
	bool has_start = false, has_inside = false, has_outside = false;

	flow_loop_nodes(graph, head, last, &scratch, &loop);
	vec_each(index, &loop) {
		has_inside |= is_inside[*index];
		has_outside |= !is_inside[*index];
		vec_each(start, starts)
			has_start |= *start == *index;
	}
	arena_free(&scratch);
	return !has_inside || has_start == has_outside;
}

static bool leaves_loop(const struct flow_node *node, const bool *is_in_loop)
{
	vec_each(next, &node->next)
		if (!is_in_loop[*next])
			return true;
	return false;
}

static void drop_hoisted_from(const struct flow_graph *graph, uint32_t head, uint32_t last, bool *is_inside)
{
	struct arena scratch = { 0 };
	bool *is_in_loop = arena_array(&scratch, graph->nodes.count, sizeof(bool));
	bool has_inside = false, is_hoisted = true;
	node_list loop = { 0 };

	flow_loop_nodes(graph, head, last, &scratch, &loop);
	vec_each(index, &loop)
		is_in_loop[*index] = true;
	vec_each(index, &loop) {
		has_inside |= is_inside[*index];
		is_hoisted &= !is_inside[*index] || !leaves_loop(&graph->nodes.items[*index], is_in_loop);
	}
	for (uint32_t rank = 0; has_inside && rank < graph->nodes.items[head].rank; rank++)
		is_hoisted &= !is_inside[graph->order.items[rank]] ||
			      graph->nodes.items[graph->order.items[rank]].instruction.flow == FLOW_NEXT;
	for (uint32_t rank = 0; has_inside && is_hoisted && rank < graph->nodes.items[head].rank; rank++)
		is_inside[graph->order.items[rank]] = false;
	arena_free(&scratch);
}

void passes_drop_hoisted(const struct flow_graph *graph, bool *is_inside)
{
	for (uint32_t last = 0; last < graph->nodes.count; last++)
		vec_each(head, &graph->nodes.items[last].next)
			if (graph->nodes.items[*head].rank <= graph->nodes.items[last].rank)
				drop_hoisted_from(graph, *head, last, is_inside);
}

bool passes_fit_loops(const struct flow_graph *graph, const bool *is_inside, const node_list *starts)
{
	for (uint32_t last = 0; last < graph->nodes.count; last++)
		vec_each(head, &graph->nodes.items[last].next)
			if (graph->nodes.items[*head].rank <= graph->nodes.items[last].rank &&
			    !fits_loop(graph, *head, last, is_inside, starts))
				return false;
	return true;
}
