/*
 * A line table has many rows for one line: for the pieces of an expression, for the test and the step of a loop, and
 * for each copy that the optimiser has made. A probe on all of them would count one run of the line several times, and
 * a probe on the first alone would miss the copies. So the paths through the function decide (binary/code/passes.h).
 */
#include "binary/dwarf/places.h"

#include <string.h>
#include <sys/param.h>

#include "binary/code/entry.h"
#include "binary/code/passes.h"
#include "binary/dwarf/doubts.h"
#include "binary/dwarf/mark_order.h"
#include "binary/dwarf/row_owner.h"
#include "binary/elf/clones.h"
#include "binary/elf/demangle.h"

/* These hold the second half of a call, but start with a row for the function's first line all the same. */
static bool continues_call(const struct function_map *map, uint32_t index)
{
	const struct instance *instance = &map->instances.items[index];
	struct arena scratch = { 0 };
	enum symbol_role role = ROLE_FUNCTION;

	if (index)
		return instance->declared.column && instance->called.column == instance->declared.column &&
		       instance->called.line == instance->declared.line &&
		       instance->declared.line == map->instances.items[instance->parent].declared.line &&
		       instance->declared.column == map->instances.items[instance->parent].declared.column;
	const struct symbol *symbol = binary_function_at(map->info->file, instance->entry);

	if (symbol)
		symbol_stem(symbol->name, map->info->file->is_go, &role, &scratch);
	arena_free(&scratch);
	return role == ROLE_PART;
}

static const struct position *first_position(const struct function_map *map)
{
	size_t before = vec_count_up_to(&map->rows, address, map->instances.items->entry - 1);

	return before < map->rows.count ? &map->rows.items[before].position : NULL;
}

static void add_place(struct piece *piece, const struct line_row *row, uint64_t address, bool is_exact)
{
	struct function_map *map = piece->map;
	struct source_place place = { map,	   piece->instance,	address,
				      row != NULL, row ? row->view : 0, .is_inexact = !is_exact };

	if (piece->line)
		place.position = *piece->line;
	if (row && row->owner_is_guessed)
		place.instance = NO_INSTANCE;
	/* Later statements can start at the entry too, and so can a loop. */
	place.is_entry = piece->line && !piece->instance && address == map->instances.items->entry && !place.view &&
			 is_on_line(first_position(map), piece->line);
	bool is_opening = piece->instance
				  ? row && piece->instance != NO_INSTANCE &&
					    row->position.line == map->instances.items[piece->instance].declared.line
				  : place.is_entry;

	if (piece->line && is_opening && continues_call(map, piece->instance))
		return;
	function_map_decode(map);
	place.is_inexact |= !place.is_entry && !start_is_sure(piece, address);
	if (address == map->instances.items->entry && map->compiler == COMPILER_GO)
		place.address = code_go_entry(map->info->file, address);
	vec_push(piece->arena, piece->places, place);
}

static bool begins_piece(struct piece *piece, struct line_row *row)
{
	return row->is_statement && row->position.line == piece->start.line &&
	       row->position.column == piece->start.column &&
	       (piece->line ? is_on_line(&row->position, piece->line)
			    : positions_share_file(&row->position, &piece->start)) &&
	       row_owner(piece->map, row) == piece->instance;
}

/* The statements of a function that the piece calls are not the end of it. */
static bool ends_piece(struct piece *piece, struct line_row *row)
{
	if (!row->is_statement)
		return false;
	uint32_t owner = row_owner(piece->map, row);

	if (owner == piece->instance)
		return piece->line && !is_on_line(&row->position, piece->line);
	return owner != NO_INSTANCE && !instance_is_within(piece->map, owner, piece->instance);
}

/* All the statements of a macro have one position, so that alone does not tell them from copies of a statement. */
static void add_by_marks(struct piece *piece)
{
	struct function_map *map = piece->map;
	VEC(struct line_row *) rows = { 0 };
	pass_mark_list marks = { 0 };
	size_t beginnings = 0, first = piece->places->count;

	vec_each(row, &map->rows)
		beginnings += begins_piece(piece, row);
	vec_each(row, &map->rows) {
		struct pass_mark mark = { .is_inside = begins_piece(piece, row) };

		if (!mark.is_inside && (beginnings < 2 || !ends_piece(piece, row)))
			continue;
		mark.node = flow_node_at(&map->graph, row->address);
		/* Where no instruction is known to start, the caller's check will refuse it. */
		if (mark.is_inside && (beginnings < 2 || mark.node == NO_NODE)) {
			add_place(piece, row, row->address, !may_precede_label(piece, row));
		} else if (mark.node != NO_NODE) {
			vec_push(&piece->scratch, &marks, mark);
			vec_push(&piece->scratch, &rows, row);
		}
	}
	bool is_exact = !marks.count || passes_by_marks(&map->graph, &marks);

	for (size_t i = 0; i < marks.count; i++)
		if (marks.items[i].is_start)
			add_place(piece, rows.items[i], rows.items[i]->address,
				  is_exact && !may_precede_label(piece, rows.items[i]));
	if (piece->line && piece->places->count > first && !piece->places->items[first].is_inexact &&
	    !marks_are_in_order(map, piece->instance, &piece->start))
		piece->places->items[first].is_inexact = true;
}

static size_t count_position(struct piece *piece, struct hashmap *counts, const struct position *position)
{
	void **count = hashmap_slot(counts, position, sizeof(*position));

	*count = *count ?: arena_new(&piece->scratch, size_t);
	return ++*(size_t *)*count;
}

/* An unrolled loop has one call or store, or the code of every position, several times over. Its paths do not show
 * that. */
static size_t count_repeats(struct piece *piece, const bool *is_inside)
{
	const struct function_map *map = piece->map;
	const struct flow_node *nodes = map->graph.nodes.items;
	struct hashmap runs = { 0 }, effects = { 0 };
	size_t fewest_runs = 0, most_effects = 0;

	for (uint32_t node = 0; node < map->graph.nodes.count; node++) {
		const struct line_row *row = map->row_of[node];

		if (!is_inside[node] || !row || !row->position.line || nodes[node].instruction.is_padding)
			continue;
		if (!node || map->row_of[node - 1] != row || nodes[node - 1].instruction.flow == FLOW_CALL)
			count_position(piece, &runs, &row->position);
		if ((nodes[node].instruction.flow == FLOW_CALL || nodes[node].instruction.stores) &&
		    nodes[node].is_reached && map->innermost[node] == piece->instance) {
			size_t count = count_position(piece, &effects, &row->position);

			most_effects = MAX(most_effects, count);
		}
	}
	hashmap_each(entry, &runs)
		fewest_runs = MIN(fewest_runs ?: SIZE_MAX, *(size_t *)entry->value);
	hashmap_free(&runs);
	hashmap_free(&effects);
	return MAX(fewest_runs, most_effects);
}

/* Where it optimises, Go chooses the instruction that stands for a statement, and may run others of the line well
 * before. */
static bool may_start_piece(const struct piece *piece, uint32_t node)
{
	const struct function_map *map = piece->map;
	const struct flow_node *at = &map->graph.nodes.items[node];
	const struct line_row *row = map->row_of[node];

	if (piece->line && map->compiler == COMPILER_GO && map->is_optimised &&
	    (!row || !row->is_statement || row->address != at->instruction.address ||
	     map->innermost[node] != piece->instance))
		return false;
	return is_in_piece(piece, node) && (at->is_reached || !at->instruction.is_padding);
}

static void add_by_code(struct piece *piece)
{
	struct function_map *map = piece->map;
	node_list starts = { 0 };

	function_map_decode(map);
	bool *is_inside = arena_array(&piece->scratch, map->graph.nodes.count, sizeof(bool));

	for (uint32_t node = 0; node < map->graph.nodes.count; node++)
		is_inside[node] = may_start_piece(piece, node);
	bool may_be_moved = map->compiler != COMPILER_GO && (map->is_optimised || map->marks_statements);
	size_t repeats = may_be_moved ? count_repeats(piece, is_inside) : 0;

	if (may_be_moved)
		passes_drop_hoisted(&map->graph, is_inside);
	bool is_exact = passes_by_code(&map->graph, is_inside, &piece->scratch, &starts) && repeats <= starts.count;

	if (starts.count && (may_be_moved || !piece->line))
		is_exact &= passes_fit_loops(&map->graph, is_inside, &starts);
	vec_each(start, &starts)
		add_place(piece, NULL, map->graph.nodes.items[*start].instruction.address, is_exact);
}

/* An instance that has code on the line, with the column of its first statement there. */
struct user_of_line {
	uint32_t instance, column;
};

typedef VEC(struct user_of_line) user_list;

static void note_user(user_list *users, uint32_t instance, uint32_t column, struct arena *arena)
{
	vec_each(user, users) {
		if (user->instance == instance) {
			user->column = MIN(user->column, column);
			return;
		}
	}
	vec_push(arena, users, (struct user_of_line){ instance, column });
}

static void find_users(struct function_map *map, const struct position *line, struct arena *arena, user_list *users)
{
	vec_each(row, &map->rows) {
		if (!is_on_line(&row->position, line) || (map->marks_statements && !row->is_statement))
			continue;
		function_map_decode(map);
		uint32_t node = flow_node_at(&map->graph, row->address);

		if (map->marks_statements)
			note_user(users, row_owner(map, row), row->position.column, arena);
		else if (node != NO_NODE)
			note_user(users, map->innermost[node], 0, arena);
	}
	/* A line that only calls an inlined function may have no instruction of its own. */
	vec_each(copy, &map->instances)
		if (!map->marks_statements && copy->parent != NO_INSTANCE && is_on_line(&copy->called, line))
			note_user(users, copy->parent, 0, arena);
}

/* It has the lines of the destructor that it calls. */
static bool is_deleting_destructor(const struct function_map *map)
{
	const struct symbol *symbol = binary_function_at(map->info->file, map->instances.items->entry);

	return symbol && structor_variant(symbol->name) == VARIANT_DELETING;
}

void places_of_line(struct function_map *map, const struct position *line, struct arena *arena,
		    source_place_list *places)
{
	struct piece piece = { map, .line = line, .start = *line, .arena = arena, .places = places };
	user_list users = { 0 };

	find_users(map, line, &piece.scratch, &users);
	vec_each(user, &users) {
		size_t first = places->count;

		piece.instance = user->instance;
		piece.start.column = user->column;
		if (!user->instance && is_deleting_destructor(map))
			continue;
		if (map->marks_statements)
			add_by_marks(&piece);
		else
			add_by_code(&piece);
		if (places->count > first && !places->items[first].is_inexact && map->is_optimised)
			places->items[first].is_inexact = has_call_without_start(&piece, first);
	}
	arena_free(&piece.scratch);
}

/* gcc marks each entry of a copy with a row at the function's name. DW_AT_entry_pc gives only one of them. */
void places_of_copy(struct function_map *map, uint32_t instance, struct arena *arena, source_place_list *places)
{
	const struct instance *copy = &map->instances.items[instance];
	struct piece piece = { map, instance, .start = copy->declared, .arena = arena, .places = places };
	size_t count_before = places->count;

	if (map->marks_statements)
		add_by_marks(&piece);
	if (places->count > count_before + 1 && has_start_marked_twice(&piece, count_before))
		places->items[count_before].is_inexact = true;
	if (places->count == count_before && copy->entry)
		add_place(&piece, &(struct line_row){ .view = copy->entry_view }, copy->entry, true);
	if (places->count == count_before)
		add_by_code(&piece);
	arena_free(&piece.scratch);
}
