/*
 * gcc copies a statement's mark with its code, but drops it with a test whose outcome it knows, and keeps only one
 * when it merges equal code of two branches. Neither is recorded. Both show as an order of marks that the source
 * cannot have.
 */
#include "binary/dwarf/mark_order.h"

#include "binary/dwarf/row_owner.h"

struct audit {
	struct function_map *map;
	uint32_t instance;
	const struct position *statement;
	struct arena scratch;
};

static bool is_own_mark(struct audit *audit, struct line_row *row)
{
	return row->is_statement && positions_share_file(&row->position, audit->statement) &&
	       row_owner(audit->map, row) == audit->instance;
}

static bool is_statement(struct audit *audit, struct line_row *row)
{
	return row->position.line == audit->statement->line && row->position.column == audit->statement->column &&
	       is_own_mark(audit, row);
}

static struct line_row *rows_end(const struct function_map *map, uint32_t node)
{
	return map->rows.items + vec_count_up_to(&map->rows, address, map->graph.nodes.items[node].instruction.address);
}

/* The last of the instance's marks at the node that comes before `end`; or NULL. */
static struct line_row *mark_before(struct audit *audit, uint32_t node, struct line_row *end)
{
	uint64_t address = audit->map->graph.nodes.items[node].instruction.address;

	while (end > audit->map->rows.items && end[-1].address == address)
		if (is_own_mark(audit, --end))
			return end;
	return NULL;
}

/* Only a loop leads from a later line to an earlier one, and only a `for` from its step to its test. */
static bool follows_later_code(struct audit *audit, struct line_row *mark, uint32_t start)
{
	const struct flow_graph *graph = &audit->map->graph;
	bool *was_seen = arena_array(&audit->scratch, graph->nodes.count, sizeof(bool));
	node_list pending = { 0 };

	vec_push(&audit->scratch, &pending, start);
	for (size_t i = 0; i < pending.count; i++) {
		const struct flow_node *node = &graph->nodes.items[pending.items[i]];
		struct line_row *before =
			mark_before(audit, pending.items[i], i ? rows_end(audit->map, pending.items[i]) : mark);

		if (before && (ORDER_OF(before->position.line, mark->position.line)
				       ?: ORDER_OF(before->position.column, mark->position.column)) > 0)
			return true;
		vec_each(previous, &node->previous) {
			if (before || was_seen[*previous] || graph->nodes.items[*previous].rank >= node->rank)
				continue;
			was_seen[*previous] = true;
			vec_push(&audit->scratch, &pending, *previous);
		}
	}
	return false;
}

/* Whether the loop has marks of lines on both sides of the statement, and none of the statement itself. */
static bool loop_lacks_statement(struct audit *audit, uint32_t head, uint32_t last)
{
	bool has_earlier = false, has_later = false;
	node_list loop = { 0 };

	flow_loop_nodes(&audit->map->graph, head, last, &audit->scratch, &loop);
	vec_each(node, &loop) {
		for (struct line_row *row = rows_end(audit->map, *node); (row = mark_before(audit, *node, row));) {
			if (is_statement(audit, row))
				return false;
			has_earlier |= row->position.line < audit->statement->line;
			has_later |= row->position.line > audit->statement->line;
		}
	}
	return has_earlier && has_later;
}

/* A statement that is run before a loop, and lies amid its lines, is of a first turn that was peeled off. */
static bool is_lost_from_loop(struct audit *audit, const bool *follows_mark)
{
	const struct flow_graph *graph = &audit->map->graph;

	for (uint32_t head = 0; head < graph->nodes.count; head++) {
		bool is_loop = false, lacks_it = follows_mark[head];

		vec_each(last, &graph->nodes.items[head].previous) {
			if (lacks_it && graph->nodes.items[*last].rank >= graph->nodes.items[head].rank) {
				is_loop = true;
				lacks_it = loop_lacks_statement(audit, head, *last);
			}
		}
		if (is_loop && lacks_it)
			return true;
	}
	return false;
}

bool marks_are_in_order(struct function_map *map, uint32_t instance, const struct position *statement)
{
	struct audit audit = { map, instance, .statement = statement };
	const struct flow_graph *graph = &map->graph;
	bool *follows_mark = arena_array(&audit.scratch, graph->nodes.count, sizeof(bool)), is_in_order = true;

	vec_each(row, &map->rows) {
		uint32_t node = is_statement(&audit, row) ? flow_node_at(graph, row->address) : NO_NODE;

		if (node != NO_NODE) {
			follows_mark[node] = true;
			is_in_order &= !follows_later_code(&audit, row, node);
		}
	}
	vec_each(node, &graph->order)
		vec_each(next, &graph->nodes.items[*node].next)
			follows_mark[*next] |=
				follows_mark[*node] && graph->nodes.items[*next].rank > graph->nodes.items[*node].rank;
	is_in_order = is_in_order && !is_lost_from_loop(&audit, follows_mark);
	arena_free(&audit.scratch);
	return is_in_order;
}
