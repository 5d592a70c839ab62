#include "binary/dwarf/function_map.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_NESTING (4 * MAX_DIE_DEPTH)

static const char *producer_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(unit, DW_AT_producer, &attribute)) ?: "";
}

enum compiler compiler_of_unit(Dwarf_Die *unit)
{
	if (text_starts_with(producer_of(unit), "GNU "))
		return COMPILER_GCC;
	return dwarf_srclang(unit) == DW_LANG_Go ? COMPILER_GO : COMPILER_OTHER;
}

/* gcc and Go record their options, of which the last counts. */
static bool has_optimising_option(Dwarf_Die *unit)
{
	bool optimises = false;

	if (compiler_of_unit(unit) == COMPILER_GO)
		return !strstr(producer_of(unit), " -N");
	for (const char *option = producer_of(unit); (option = strstr(option, " -O")); option++)
		optimises = option[strlen(" -O")] != '0';
	return optimises;
}

static struct position position_of(Dwarf_Die *die, unsigned file, unsigned line, unsigned column)
{
	return (struct position){ die_file(die, file), (uint32_t)die_number(die, line, 0),
				  (uint32_t)die_number(die, column, 0) };
}

bool positions_share_file(const struct position *left, const struct position *right)
{
	return left->file && right->file &&
	       (left->file == right->file || text_equals(path_basename(left->file), path_basename(right->file)));
}

static uint32_t add_instance(struct function_map *map, Dwarf_Die *die, uint32_t parent)
{
	struct arena *arena = &map->info->file->arena;
	struct instance instance = { *die, parent,
				     .declared = position_of(die, DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column),
				     .called = position_of(die, DW_AT_call_file, DW_AT_call_line, DW_AT_call_column),
				     .entry_view = (uint32_t)die_number(die, DW_AT_GNU_entry_view, 0) };
	struct address_range range;
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
		vec_push(arena, &instance.ranges, range);
	if (parent == NO_INSTANCE || dwarf_hasattr(die, DW_AT_entry_pc))
		die_entry(die, &instance.entry);
	vec_push(arena, &map->instances, instance);
	return (uint32_t)map->instances.count - 1;
}

static bool is_outside_frame(Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &attribute))
		return false;
	return dwarf_getlocation(&attribute, &ops, &count) != 0 ||
	       (count && ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31);
}

static void add_copies(struct function_map *map, Dwarf_Die *scope, uint32_t parent, int depth)
{
	if (depth > MAX_NESTING)
		return;
	die_each_child(child, scope) {
		int tag = dwarf_tag(child);

		if (tag == DW_TAG_inlined_subroutine)
			add_copies(map, child, add_instance(map, child, parent), depth + 1);
		else if (tag == DW_TAG_lexical_block)
			add_copies(map, child, parent, depth + 1);
		else if ((tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) && map->compiler != COMPILER_GO)
			map->is_optimised |= is_outside_frame(child);
	}
}

static uint64_t row_address(Dwarf_Lines *lines, size_t index)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(dwarf_onesrcline(lines, index), &address);
	return address;
}

bool line_row_read(Dwarf_Lines *lines, size_t index, struct line_row *row)
{
	Dwarf_Line *line = dwarf_onesrcline(lines, index);
	int number = 0, column = 0;
	bool is_end = true;

	dwarf_lineendsequence(line, &is_end);
	dwarf_lineno(line, &number);
	dwarf_linecol(line, &column);
	*row = (struct line_row){ row_address(lines, index),
				  .position = { dwarf_linesrc(line, NULL, NULL), (uint32_t)number, (uint32_t)column } };
	dwarf_linebeginstatement(line, &row->is_statement);
	return !is_end;
}

/* The function before may end with rows at this one's entry. gcc numbers the views afresh from the opening row. */
static size_t find_opening_row(const struct function_map *map, Dwarf_Lines *lines, size_t first, size_t count)
{
	const struct instance *whole = map->instances.items;
	uint32_t least_line = UINT32_MAX;
	size_t opening = first;
	struct line_row row;

	for (size_t i = first; i < count && row_address(lines, i) == whole->entry; i++) {
		if (line_row_read(lines, i, &row) && row.is_statement && row.position.line >= whole->declared.line &&
		    row.position.line < least_line && positions_share_file(&row.position, &whole->declared)) {
			least_line = row.position.line;
			opening = i;
		}
	}
	return opening;
}

static void add_rows(struct function_map *map, Dwarf_Lines *lines, size_t count, const struct address_range *range)
{
	size_t low = 0, high = count;
	struct line_row row;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (row_address(lines, middle) < range->start)
			low = middle + 1;
		else
			high = middle;
	}
	for (low = find_opening_row(map, lines, low, count); low < count && row_address(lines, low) < range->end;
	     low++) {
		const struct line_row *last = map->rows.count ? &map->rows.items[map->rows.count - 1] : NULL;

		if (!line_row_read(lines, low, &row) || (last && row.address < last->address))
			continue;
		row.view = last && last->address == row.address ? last->view + 1 : 0;
		/*
		 * Without marks, each new line is a statement, and only the entry has several rows. With -flto that is
		 * so of some functions of a unit and not of others.
		 */
		map->marks_statements |=
			map->compiler == COMPILER_GCC && last && !row.is_statement &&
			((row.view && row.address != range->start) || row.position.line != last->position.line);
		vec_push(&map->info->file->arena, &map->rows, row);
	}
}

static int compare_ranges(const void *left, const void *right)
{
	return ORDER_OF(((const struct address_range *)left)->start, ((const struct address_range *)right)->start);
}

static struct function_map *make_map(struct debug_info *info, Dwarf_Die *function)
{
	struct function_map *map = arena_new(&info->file->arena, struct function_map);
	Dwarf_Lines *lines = NULL;
	size_t count = 0;
	Dwarf_Die unit;

	map->info = info;
	if (dwarf_diecu(function, &unit, NULL, NULL)) {
		map->compiler = compiler_of_unit(&unit);
		map->is_optimised = has_optimising_option(&unit);
		if (dwarf_getsrclines(&unit, &lines, &count))
			count = 0;
	}
	add_copies(map, function, add_instance(map, function, NO_INSTANCE), 0);
	struct instance *whole = map->instances.items;

	/* LLVM describes calls only in code that it has optimised. */
	map->is_optimised |= map->compiler == COMPILER_OTHER &&
			     (die_flag(function, DW_AT_call_all_calls) || die_flag(function, DW_AT_GNU_all_call_sites));
	if (whole->ranges.count)
		qsort(whole->ranges.items, whole->ranges.count, sizeof(*whole->ranges.items), compare_ranges);
	vec_each(range, &whole->ranges)
		add_rows(map, lines, count, range);
	map->is_optimised |= map->marks_statements;
	return map;
}

struct function_map *function_map_at(struct debug_info *info, uint64_t address)
{
	Dwarf_Die function;

	if (!binary_is_code(info->file, address) || !debug_info_function_at(info, address, &function))
		return NULL;
	void **slot = hashmap_slot(&info->function_maps, &function.addr, sizeof(function.addr));

	if (!*slot)
		*slot = make_map(info, &function);
	return *slot;
}

static void assign_range(struct function_map *map, const struct address_range *range, uint32_t instance)
{
	const struct flow_graph *graph = &map->graph;
	size_t node = range->start ? vec_count_up_to(&graph->nodes, instruction.address, range->start - 1) : 0;

	for (; node < graph->nodes.count && graph->nodes.items[node].instruction.address < range->end; node++)
		map->innermost[node] = instance;
}

void function_map_decode(struct function_map *map)
{
	struct binary *file = map->info->file;
	struct flow_graph *graph = &map->graph;

	if (map->is_decoded)
		return;
	map->is_decoded = true;
	vec_each(range, &map->instances.items->ranges)
		flow_graph_add_body(graph, file, range->start, &file->arena);
	flow_graph_finish(graph, map->instances.items->entry, &file->arena);
	map->innermost = arena_array(&file->arena, graph->nodes.count, sizeof(*map->innermost));
	map->row_of = arena_array(&file->arena, graph->nodes.count, sizeof(const struct line_row *));
	for (uint32_t i = 0; i < map->instances.count; i++)
		vec_each(range, &map->instances.items[i].ranges)
			assign_range(map, range, i);
	for (size_t i = 0; i < graph->nodes.count; i++) {
		size_t count = vec_count_up_to(&map->rows, address, graph->nodes.items[i].instruction.address);

		map->row_of[i] = count ? &map->rows.items[count - 1] : NULL;
	}
}

bool instance_is_within(const struct function_map *map, uint32_t inner, uint32_t outer)
{
	while (inner != NO_INSTANCE && inner != outer)
		inner = map->instances.items[inner].parent;
	return inner != NO_INSTANCE;
}

const struct position *function_map_position(const struct function_map *map, uint32_t node, uint32_t instance)
{
	const struct position *position = map->row_of[node] ? &map->row_of[node]->position : NULL;
	uint32_t inner = map->innermost[node];

	for (; inner != NO_INSTANCE && inner != instance; inner = map->instances.items[inner].parent)
		position = &map->instances.items[inner].called;
	return inner == NO_INSTANCE ? NULL : position;
}
