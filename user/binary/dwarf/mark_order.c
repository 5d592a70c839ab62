/*
 * gcc copies a statement's mark with its code, but drops it with a test whose outcome it knows, and keeps only one
 * when it merges equal code of two branches. Neither is recorded. Both show as an order of marks that the source
 * cannot have.
 */
#include "binary/dwarf/mark_order.h"

#include <sys/param.h>

#include "binary/dwarf/row_owner.h"

struct mark {
	struct line_row *row;
	uint32_t node;
};

struct audit {
	struct function_map *map;
	uint32_t instance;
	const struct position *statement;
	struct arena scratch;
	VEC(struct mark) marks; /* those of the instance, in order */
};

static void list_marks(struct audit *audit)
{
	vec_each(row, &audit->map->rows) {
		if (!row->is_statement || row_owner(audit->map, row) != audit->instance ||
		    !positions_share_file(&row->position, audit->statement))
			continue;
		struct mark mark = { row, flow_node_at(&audit->map->graph, row->address) };

		if (mark.node != NO_NODE)
			vec_push(&audit->scratch, &audit->marks, mark);
	}
}

static int compare_with_statement(const struct audit *audit, const struct mark *mark)
{
	return ORDER_OF(mark->row->position.line, audit->statement->line)
		       ?: ORDER_OF(mark->row->position.column, audit->statement->column);
}

/* Only a loop leads from a later line to an earlier one, and only a `for` from its step to its test. */
static bool follows_later_code(struct audit *audit, const struct mark *start)
{
	const struct flow_graph *graph = &audit->map->graph;
	bool *was_seen = arena_array(&audit->scratch, graph->nodes.count, sizeof(bool));
	node_list pending = { 0 };

	vec_push(&audit->scratch, &pending, start->node);
	for (size_t i = 0; i < pending.count; i++) {
		const struct flow_node *node = &graph->nodes.items[pending.items[i]];
		size_t earlier = i ? vec_count_up_to(&audit->marks, node, pending.items[i])
				   : (size_t)(start - audit->marks.items);

		if (earlier && audit->marks.items[earlier - 1].node == pending.items[i]) {
			if (compare_with_statement(audit, &audit->marks.items[earlier - 1]) > 0)
				return true;
			continue;
		}
		vec_each(previous, &node->previous) {
			if (was_seen[*previous] || graph->nodes.items[*previous].rank >= node->rank)
				continue;
			was_seen[*previous] = true;
			vec_push(&audit->scratch, &pending, *previous);
		}
	}
	return false;
}

/* Whether the loop has marks of lines on both sides of the statement, and none of the statement itself. */
static bool loop_lacks_statement(const struct audit *audit, const struct flow_loop *loop)
{
	bool has_earlier = false, has_later = false;

	vec_each(mark, &audit->marks) {
		if (isclr(loop->members, mark->node))
			continue;
		if (!compare_with_statement(audit, mark))
			return false;
		has_earlier |= mark->row->position.line < audit->statement->line;
		has_later |= mark->row->position.line > audit->statement->line;
	}
	return has_earlier && has_later;
}

/* A statement that is run before a loop, and lies amid its lines, is of a first turn that was peeled off. */
static bool is_lost_from_loop(struct audit *audit)
{
	struct flow_graph *graph = &audit->map->graph;
	bool *follows_it = arena_array(&audit->scratch, graph->nodes.count, sizeof(bool));

	vec_each(mark, &audit->marks)
		follows_it[mark->node] |= !compare_with_statement(audit, mark);
	vec_each(node, &graph->order)
		if (follows_it[*node])
			vec_each(next, &graph->nodes.items[*node].next)
				follows_it[*next] |= graph->nodes.items[*next].rank > graph->nodes.items[*node].rank;
	flow_graph_list_loops(graph, &audit->map->info->file->arena);
	vec_each(loop, &graph->loops)
		if (follows_it[loop->head] && loop_lacks_statement(audit, loop))
			return true;
	return false;
}

bool marks_are_in_order(struct function_map *map, uint32_t instance, const struct position *statement)
{
	struct audit audit = { map, instance, .statement = statement };

	list_marks(&audit);
	bool is_in_order = !is_lost_from_loop(&audit);

	vec_each(mark, &audit.marks)
		is_in_order =
			is_in_order && (compare_with_statement(&audit, mark) || !follows_later_code(&audit, mark));
	arena_free(&audit.scratch);
	return is_in_order;
}
