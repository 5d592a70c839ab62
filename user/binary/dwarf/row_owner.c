/*
 * gcc marks where a statement begins even if the instruction there is of other code, so a row's address does not tell
 * its scope. Its line does: it is of the function that was declared last before it. The address then only chooses
 * among the copies of that function.
 */
#include "binary/dwarf/row_owner.h"

#include <sys/param.h>

#include "base/text.h"

/* In rising order of how well an instance fits a row's address. */
enum fit {
	FIT_NONE,
	FIT_AT_END,
	FIT_INSIDE,
	FIT_AT_ENTRY,
};

struct claim {
	uint32_t instance, line;
	enum fit fit;
	uint32_t entry_view;
	uint64_t distance;
};

static struct claim claim_of(const struct function_map *map, uint32_t index, const struct line_row *row)
{
	const struct instance *instance = &map->instances.items[index];
	struct claim claim = { index, instance->declared.line, .distance = UINT64_MAX };

	vec_each(range, &instance->ranges) {
		if (row->address >= range->start && row->address <= range->end)
			claim.fit = MAX(claim.fit, row->address < range->end ? FIT_INSIDE : FIT_AT_END);
		claim.distance = MIN(claim.distance, row->address - range->start);
	}
	if (instance->entry && instance->entry <= row->address)
		claim.distance = MIN(claim.distance, row->address - instance->entry);
	if (instance->entry == row->address) {
		claim.fit = instance->entry_view <= row->view ? FIT_AT_ENTRY : FIT_NONE;
		claim.entry_view = instance->entry_view;
	}
	return claim;
}

/* Of two that fit alike, the later is the inner. */
static bool is_as_good(const struct claim *claim, const struct claim *best)
{
	int order = ORDER_OF(claim->line, best->line) ?: ORDER_OF(claim->fit, best->fit);

	return (order ?: ORDER_OF(claim->entry_view, best->entry_view) ?: ORDER_OF(best->distance, claim->distance)) >= 0;
}

/* The lines after a lambda are of the function around it again. */
static bool is_lambda(Dwarf_Die *function)
{
	const char *name = dwarf_diename(function);

	return !name || (text_starts_with(name, "operator()") && die_flag(function, DW_AT_artificial)) ||
	       text_starts_with(name, "~<lambda") || text_equals(name, "<lambda>") || text_equals(name, "_FUN");
}

static void list_inline_functions(struct function_map *map)
{
	Dwarf_Die unit;

	map->has_inline_functions = true;
	if (!dwarf_diecu(&map->instances.items->die, &unit, NULL, NULL))
		return;
	die_each_child(child, &unit)
		if (dwarf_tag(child) == DW_TAG_subprogram && dwarf_hasattr(child, DW_AT_inline) && !is_lambda(child) &&
		    !die_flag(child, DW_AT_artificial))
			vec_push(&map->info->file->arena, &map->inline_functions,
				 (struct position){ die_file(child, DW_AT_decl_file),
						    .line = (uint32_t)die_number(child, DW_AT_decl_line, 0) });
}

static bool has_function_between(struct function_map *map, uint32_t line, const struct position *position)
{
	if (!map->has_inline_functions)
		list_inline_functions(map);
	vec_each(function, &map->inline_functions)
		if (function->line > line && function->line <= position->line &&
		    positions_share_file(function, position))
			return true;
	return false;
}

static void find_owner(struct function_map *map, struct line_row *row)
{
	struct claim best = { .instance = NO_INSTANCE, .distance = UINT64_MAX };
	size_t rivals = 0;

	for (uint32_t i = 0; i < map->instances.count; i++) {
		struct instance *instance = &map->instances.items[i];

		if (instance->declared.line > row->position.line || instance->declared.line < best.line ||
		    !positions_share_file(&instance->declared, &row->position))
			continue;
		struct claim claim = claim_of(map, i, row);

		if (claim.fit < FIT_INSIDE && is_lambda(&instance->die))
			continue;
		rivals = claim.line == best.line ? rivals + 1 : 0;
		if (is_as_good(&claim, &best))
			best = claim;
	}
	row->owner = has_function_between(map, best.line, &row->position) ? NO_INSTANCE : best.instance;
	row->owner_is_guessed = rivals && best.fit == FIT_NONE;
	/* A file that is included in the middle of a function, as a generated parser's actions are, declares none. */
	if (best.instance == NO_INSTANCE && !has_function_between(map, 0, &row->position)) {
		uint32_t node = flow_node_at(&map->graph, row->address);

		row->owner = node != NO_NODE && !map->innermost[node] ? 0 : NO_INSTANCE;
	}
}

uint32_t row_owner(struct function_map *map, struct line_row *row)
{
	if (!row->has_owner) {
		function_map_decode(map);
		find_owner(map, row);
	}
	row->has_owner = true;
	return row->owner;
}
