/*
 * An optimiser must make each call and each store as often as the source does. A test or a sum it may do early, or drop
 * on the paths where it knows the result, and DWARF does not record that. So a start is trusted only if such an effect
 * is tied to it. tests/fixtures/places/random_lines.py measures how well these rules do.
 */
#include "binary/dwarf/doubts.h"

static bool runs_on(const struct flow_node *nodes, uint32_t node)
{
	return nodes[node].next.count == 1 && nodes[node].next.items[0] == node + 1 &&
	       nodes[node + 1].previous.count == 1;
}

static bool has_effect(const struct function_map *map, const struct instruction *instruction)
{
	return instruction->stores || instruction->flow == FLOW_CALL ||
	       (instruction->flow == FLOW_JUMP && flow_node_at(&map->graph, instruction->target) == NO_NODE);
}

/* Whether one of the piece's instructions, or one with an effect, lies between the node and the next jump or label. */
static bool has_code_from(const struct piece *piece, uint32_t node, bool needs_effect)
{
	const struct flow_node *nodes = piece->map->graph.nodes.items;

	while (!is_in_piece(piece, node) || (needs_effect && !has_effect(piece->map, &nodes[node].instruction)))
		if (!runs_on(nodes, node++))
			return false;
	return true;
}

/*
 * The mark of a statement that leaves no code after it, and comes just before a label, has the label's address, where
 * other paths arrive too. So has the entry of a copy that starts with a loop.
 */
bool may_precede_label(const struct piece *piece, const struct line_row *row)
{
	const struct function_map *map = piece->map;
	uint32_t node = flow_node_at(&map->graph, row->address);
	bool is_fallen_into = row->address == map->instances.items->entry, is_jumped_to = false, is_own_loop = false;

	if (node == NO_NODE)
		return false;
	vec_each(previous, &map->graph.nodes.items[node].previous) {
		const struct flow_node *from = &map->graph.nodes.items[*previous];
		bool is_jump = from->instruction.flow != FLOW_CALL && (from->instruction.target == row->address ||
								       from->instruction.flow == FLOW_INDIRECT_JUMP);

		is_jumped_to |= is_jump;
		is_fallen_into |= !is_jump;
		is_own_loop |=
			is_jump && from->rank >= map->graph.nodes.items[node].rank && is_in_piece(piece, *previous);
	}
	return is_fallen_into && is_jumped_to && (is_own_loop || !has_code_from(piece, node, false));
}

/* LLVM gives line 0 to code that it has merged from several lines. */
static bool has_merged_effect(const struct function_map *map)
{
	for (uint32_t node = 0; node < map->graph.nodes.count; node++)
		if (map->row_of[node] && !map->row_of[node]->position.line && map->graph.nodes.items[node].is_reached &&
		    has_effect(map, &map->graph.nodes.items[node].instruction))
			return true;
	return false;
}

/* Whether the instructions between the labels and jumps around the node start the function, or have an effect. */
static bool block_is_anchored(const struct function_map *map, uint32_t node)
{
	const struct flow_node *nodes = map->graph.nodes.items;

	while (node && runs_on(nodes, node - 1))
		node--;
	if (nodes[node].instruction.address == map->instances.items->entry && !nodes[node].previous.count)
		return true;
	while (!has_effect(map, &nodes[node].instruction))
		if (!runs_on(nodes, node++))
			return false;
	return true;
}

/* The cases of a switch are labels that the graph may not know. */
static bool has_test_or_switch(const struct piece *piece)
{
	for (uint32_t node = 0; node < piece->map->graph.nodes.count; node++) {
		enum flow flow = piece->map->graph.nodes.items[node].instruction.flow;

		if (flow == FLOW_INDIRECT_JUMP || (flow == FLOW_BRANCH && is_in_piece(piece, node)))
			return true;
	}
	return false;
}

bool start_is_sure(const struct piece *piece, uint64_t address)
{
	const struct function_map *map = piece->map;
	uint32_t node = flow_node_at(&map->graph, address);

	if (!map->is_optimised)
		return true;
	/* Without marks, gcc leaves no sign of the code that it has merged. */
	if (node == NO_NODE || (map->compiler == COMPILER_GCC && !map->marks_statements))
		return false;
	if (map->compiler == COMPILER_OTHER)
		return has_code_from(piece, node, true) && !has_merged_effect(map);
	/* gcc and Go mark each entry of a copy, as long as they keep any of its code. */
	if (!piece->line || has_code_from(piece, node, true))
		return true;
	/* In a copy, Go often leaves no mark for a statement that is only a sum. */
	if (map->compiler == COMPILER_GO && piece->instance)
		return false;
	return map->graph.nodes.items[node].previous.count <= 1 && block_is_anchored(map, node) &&
	       !has_test_or_switch(piece);
}

bool has_call_without_start(const struct piece *piece, size_t first)
{
	const struct flow_graph *graph = &piece->map->graph;
	struct arena scratch = { 0 };
	bool *has_begun = arena_array(&scratch, graph->nodes.count, sizeof(bool)), has_call = false;

	for (size_t i = first; i < piece->places->count; i++) {
		const struct source_place *place = &piece->places->items[i];
		uint32_t node =
			flow_node_at(graph, place->is_entry ? piece->map->instances.items->entry : place->address);

		if (node != NO_NODE)
			has_begun[node] = true;
	}
	vec_each(index, &graph->order) {
		const struct flow_node *node = &graph->nodes.items[*index];
		bool has_way_in = false, is_after_start = true;

		vec_each(previous, &node->previous) {
			if (graph->nodes.items[*previous].is_reached &&
			    graph->nodes.items[*previous].rank < node->rank) {
				has_way_in = true;
				is_after_start &= has_begun[*previous];
			}
		}
		has_begun[*index] |= has_way_in && is_after_start;
		has_call |= node->is_reached && !has_begun[*index] && node->instruction.flow == FLOW_CALL &&
			    is_in_piece(piece, *index);
	}
	arena_free(&scratch);
	return has_call;
}

static bool is_start(const struct piece *piece, size_t first, uint32_t node)
{
	for (size_t i = first; i < piece->places->count; i++)
		if (piece->places->items[i].address == piece->map->graph.nodes.items[node].instruction.address)
			return true;
	return false;
}

bool has_start_marked_twice(const struct piece *piece, size_t first)
{
	const struct flow_graph *graph = &piece->map->graph;
	struct arena scratch = { 0 };
	/* How far each path has come since a start, with none of the piece's own effects. */
	enum {
		NONE,
		AFTER_START,
		AFTER_BRANCH
	} *ways = arena_array(&scratch, graph->nodes.count, sizeof(*ways));
	bool is_twice = false;

	vec_each(index, &graph->order) {
		const struct flow_node *node = &graph->nodes.items[*index];
		bool starts = is_start(piece, first, *index);

		vec_each(previous, &node->previous)
			if (graph->nodes.items[*previous].rank < node->rank && ways[*previous] > ways[*index])
				ways[*index] = ways[*previous];
		is_twice |= starts && ways[*index] == AFTER_BRANCH;
		if (starts)
			ways[*index] = AFTER_START;
		if (is_in_piece(piece, *index) && has_effect(piece->map, &node->instruction))
			ways[*index] = NONE;
		else if (ways[*index] && !is_in_piece(piece, *index) && node->instruction.flow == FLOW_BRANCH)
			ways[*index] = AFTER_BRANCH;
	}
	arena_free(&scratch);
	return is_twice;
}
