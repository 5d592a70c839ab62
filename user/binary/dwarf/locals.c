#include "binary/dwarf/locals.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "binary/dwarf/function.h"
#include "binary/dwarf/type.h"

#define NOT_SET_YET "it is declared on this line or a later one, and has no value yet"
#define UNSURE_OF_SCOPE "two variables have this name, and the optimised code does not tell which is in scope"

struct collector {
	const struct source_place *place;
	struct code_point point;
	struct arena *arena;
	argument_list *locals;
	size_t first;
	argument_list parameters;
};

/* Whether the place is in a block. */
enum enclosure {
	NOT_IN_BLOCK,
	MAYBE_IN_BLOCK,
	IN_BLOCK,
};

static struct code_point code_point_of(const struct source_place *place)
{
	struct function_map *map = place->map;

	return (struct code_point){ map->info->file,
				    &map->instances.items->die,
				    place->is_entry ? map->instances.items->entry : place->address,
				    place->is_entry,
				    place->has_view,
				    place->view };
}

bool place_at(struct binary *file, uint64_t address, struct source_place *place)
{
	struct debug_info *info = debug_info_of(file);

	*place = (struct source_place){ .map = info ? function_map_at(info, address) : NULL, .address = address };
	place->is_entry = place->map && place->map->instances.items->entry == address;
	return place->map != NULL;
}

bool place_parameters(const struct source_place *place, struct arena *arena, argument_list *parameters)
{
	struct code_point point = code_point_of(place);

	if (place->instance == NO_INSTANCE)
		return false;
	if (place->is_entry)
		return function_parameters(point.file, point.address, point.address, arena, parameters);
	scope_parameters(&point, &place->map->instances.items[place->instance].die, arena, parameters);
	return true;
}

static struct argument *named(argument_list *list, size_t first, const char *name)
{
	for (size_t i = first; i < list->count; i++)
		if (list->items[i].name && text_equals(list->items[i].name, name))
			return &list->items[i];
	return NULL;
}

/* Go calls a variable that it has moved to the heap "&x", and describes the pointer to it. */
static void follow_escape(struct argument *variable)
{
	variable->name++;
	variable->type = type_target(variable->type) ?: variable->type;
	if (variable->location.kind == LOCATION_COMPUTED)
		variable->location.kind = LOCATION_MEMORY;
	else if (variable->location.kind != LOCATION_UNAVAILABLE)
		variable->location = location_unavailable("it is on the heap, and its address is not in a register");
}

static bool is_thread_local(Dwarf_Die *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	return dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &attribute), &ops, &count) == 0 && count &&
	       (ops[count - 1].atom == DW_OP_form_tls_address || ops[count - 1].atom == DW_OP_GNU_push_tls_address);
}

/* A block's variables are described for all of it, also before their declarations. */
static bool is_declared_later(const struct source_place *place, Dwarf_Die *variable)
{
	struct position declared = { die_file(variable, DW_AT_decl_file) ?: place->position.file,
				     .line = (uint32_t)die_number(variable, DW_AT_decl_line, 0) };

	if (!place->position.line)
		return place->is_entry || place->instance;
	return declared.line >= place->position.line && positions_share_file(&declared, &place->position);
}

static void add_variable(struct collector *collector, Dwarf_Die *die, enum enclosure enclosure)
{
	struct debug_info *info = collector->place->map->info;
	struct argument variable = { .name = die_kept_name(info->file, die) };
	Dwarf_Die origin = die_origin(die);

	/* An extern or a thread-local is found by its symbol. Go's names for its own temporaries start with these. */
	if (!variable.name || strchr(".~", *variable.name) || die_flag(die, DW_AT_declaration) || is_thread_local(die))
		return;
	variable.type = die_type(info, die);
	/* A static's place is with its declaration, and not with each copy of the function. */
	bool has_own_place = dwarf_hasattr(die, DW_AT_location) || dwarf_hasattr(die, DW_AT_const_value);

	variable.location = die_location(&collector->point, has_own_place ? die : &origin, variable.type);
	if (*variable.name == '&')
		follow_escape(&variable);
	struct argument *outer = named(collector->locals, collector->first, variable.name);
	bool hides = outer || named(&collector->parameters, 0, variable.name);
	bool is_static = variable.location.kind == LOCATION_MEMORY && variable.location.relative_to == BASE_FILE;

	if (is_declared_later(collector->place, die) && (hides || !is_static)) {
		if (hides)
			return;
		variable.location = location_unavailable(NOT_SET_YET);
	} else if (hides && enclosure == MAYBE_IN_BLOCK) {
		variable.location = location_unavailable(UNSURE_OF_SCOPE);
	}
	*(outer ?: vec_push(collector->arena, collector->locals, variable)) = variable;
}

/* Go's results are parameters to DWARF. */
static bool is_local(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_variable ||
	       (dwarf_tag(die) == DW_TAG_formal_parameter && die_flag(die, DW_AT_variable_parameter));
}

static bool has_copy_of(Dwarf_Die *scope, Dwarf_Die *declared)
{
	die_each_child(child, scope)
		if (die_origin(child).addr == declared->addr)
			return true;
	return false;
}

/* The lines of a block's declarations and instructions. */
static void measure_block(const struct source_place *place, Dwarf_Die *block, uint32_t *first, uint32_t *last)
{
	const struct function_map *map = place->map;
	Dwarf_Addr base, start, end;

	*first = UINT32_MAX;
	*last = 0;
	die_each_child(child, block)
		if (is_local(child))
			*first = MIN(*first, (uint32_t)die_number(child, DW_AT_decl_line, UINT32_MAX));
	for (ptrdiff_t at = 0; (at = dwarf_ranges(block, at, &base, &start, &end)) > 0;) {
		for (uint32_t node = flow_node_at(&map->graph, start);
		     node < map->graph.nodes.count && map->graph.nodes.items[node].instruction.address < end; node++) {
			const struct position *position = function_map_position(map, node, place->instance);

			if (position && position->line && positions_share_file(position, &place->position)) {
				*first = MIN(*first, position->line);
				*last = MAX(*last, position->line);
			}
		}
	}
}

/* Where statements are marked, the instruction at a statement's start may be of another block. */
static enum enclosure enclosure_of(const struct source_place *place, Dwarf_Die *block)
{
	bool holds_address = dwarf_haspc(block, place->address) > 0;
	uint32_t first, last;

	if (!place->has_view || !place->position.line)
		return holds_address ? IN_BLOCK : NOT_IN_BLOCK;
	measure_block(place, block, &first, &last);
	if (place->position.line < first)
		return NOT_IN_BLOCK;
	if (place->position.line <= last)
		return IN_BLOCK;
	return holds_address || dwarf_haspc(block, place->address - 1) > 0 || !last ? MAYBE_IN_BLOCK : NOT_IN_BLOCK;
}

static void add_scope(struct collector *collector, Dwarf_Die *scope, enum enclosure enclosure, int depth)
{
	Dwarf_Die origin = die_origin(scope);

	die_each_child(child, scope)
		if (is_local(child))
			add_variable(collector, child, enclosure);
	/* One that this copy does without must still hide a global of its name. */
	if (origin.addr != scope->addr)
		die_each_child(child, &origin)
			if (is_local(child) && !has_copy_of(scope, child))
				add_variable(collector, child, enclosure);
	die_each_child(child, scope) {
		enum enclosure inner = dwarf_tag(child) == DW_TAG_lexical_block && depth < 4 * MAX_DIE_DEPTH
					       ? enclosure_of(collector->place, child)
					       : NOT_IN_BLOCK;

		if (inner != NOT_IN_BLOCK)
			add_scope(collector, child, MIN(inner, enclosure), depth + 1);
	}
}

void place_locals(const struct source_place *place, struct arena *arena, argument_list *locals)
{
	struct collector collector = { place, code_point_of(place), arena, locals, .first = locals->count };

	if (place_parameters(place, arena, &collector.parameters))
		add_scope(&collector, &place->map->instances.items[place->instance].die, IN_BLOCK, 0);
}
