/*
 * At a function's entry neither source of locations is enough alone. DWARF's are missing or not yet true there in
 * code that is not optimised, and for unused parameters. The calling convention is exact, but compilers abandon it
 * for functions whose callers they all know, and attributes change it. So the convention is used when nothing speaks
 * against it, and otherwise only what DWARF says of the entry itself.
 */
#include "binary/dwarf/function.h"

#include <string.h>

#include "arch/abi.h"
#include "base/text.h"
#include "binary/code/arguments.h"
#include "binary/code/entry.h"
#include "binary/dwarf/location.h"
#include "binary/dwarf/shape.h"
#include "binary/dwarf/type.h"
#include "binary/elf/symbols.h"
#include "binary/go/abi.h"

#define MAX_PARAMETERS 256
#define PRIVATE_CONVENTION "the function does not follow the standard calling convention"

struct parameter {
	Dwarf_Die die; /* the concrete one if there is one, else the declared one */
	bool is_concrete;
};

struct function {
	struct debug_info *info;
	Dwarf_Die die;
	const struct symbol *symbol;
	int language;
	bool is_from_clang;
	VEC(struct parameter) parameters;
	Dwarf_Die go_result; /* its address is NULL if there is none */
};

static void add_declared(struct function *function, Dwarf_Die *parent, struct arena *arena)
{
	die_each_child(child, parent) {
		if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack && dwarf_tag(parent) == DW_TAG_subprogram)
			add_declared(function, child, arena);
		if (dwarf_tag(child) != DW_TAG_formal_parameter || function->parameters.count == MAX_PARAMETERS)
			continue;
		if (function->language != DW_LANG_Go || !die_flag(child, DW_AT_variable_parameter))
			vec_push(arena, &function->parameters, (struct parameter){ *child, false });
	}
}

static void match_concrete(struct function *function, Dwarf_Die *parent)
{
	die_each_child(child, parent) {
		if (dwarf_tag(child) == DW_TAG_GNU_formal_parameter_pack && dwarf_tag(parent) == DW_TAG_subprogram)
			match_concrete(function, child);
		if (dwarf_tag(child) != DW_TAG_formal_parameter)
			continue;
		if (!function->go_result.addr && die_flag(child, DW_AT_variable_parameter))
			function->go_result = *child;
		void *origin = die_origin(child).addr;

		vec_each(parameter, &function->parameters)
			if (parameter->die.addr == origin)
				*parameter = (struct parameter){ *child, true };
	}
}

/* gcc declares these for every constructor and destructor, though most of their variants do not take them. */
static void drop_absent(struct function *function)
{
	size_t kept = 0;

	vec_each(parameter, &function->parameters) {
		const char *name = dwarf_diename(&parameter->die);

		if (!name || (!text_equals(name, "__in_chrg") && !text_equals(name, "__vtt_parm")) ||
		    (parameter->is_concrete && !dwarf_hasattr(&parameter->die, DW_AT_const_value)))
			function->parameters.items[kept++] = *parameter;
	}
	function->parameters.count = kept;
}

/* Assemblers, -g1 and -gline-tables-only name functions but leave out their parameters and types. */
static bool has_prototype(struct function *function, Dwarf_Die *origin)
{
	Dwarf_Die unit;

	if (function->language == DW_LANG_Mips_Assembler)
		return false;
	if (function->parameters.count || function->language == DW_LANG_Go ||
	    dwarf_hasattr_integrate(origin, DW_AT_type) || die_flag(origin, DW_AT_prototyped))
		return true;
	if (!dwarf_diecu(origin, &unit, NULL, NULL))
		return false;
	die_each_child(child, &unit)
		if (dwarf_tag(child) == DW_TAG_base_type || dwarf_tag(child) == DW_TAG_imported_unit)
			return true;
	return false;
}

static bool find_function(struct binary *file, uint64_t entry, struct arena *arena, struct function *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Die unit;

	*function = (struct function){ .info = debug_info_of(file) };
	if (!function->info || !debug_info_function(function->info, entry, &function->die) ||
	    !dwarf_diecu(&function->die, &unit, NULL, NULL))
		return false;
	const char *producer = dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_producer, &attribute));
	Dwarf_Die origin = die_origin(&function->die);

	function->symbol = binary_function_at(file, entry);
	function->language = dwarf_srclang(&unit);
	function->is_from_clang = producer && strstr(producer, "clang");
	add_declared(function, &origin, arena);
	match_concrete(function, &function->die);
	drop_absent(function);
	return has_prototype(function, &origin);
}

static bool name_has(const struct function *function, const char *suffix)
{
	return function->symbol && strstr(function->symbol->name, suffix);
}

static bool is_c_family(int language)
{
	enum {
		LANG_CPP17 = 0x2a,
		LANG_CPP20,
		LANG_C17
	};
	static const int languages[] = {
		DW_LANG_C89,
		DW_LANG_C,
		DW_LANG_C99,
		DW_LANG_C11,
		DW_LANG_C_plus_plus,
		DW_LANG_C_plus_plus_03,
		DW_LANG_C_plus_plus_11,
		DW_LANG_C_plus_plus_14,
		LANG_CPP17,
		LANG_CPP20,
		LANG_C17,
	};

	for (size_t i = 0; i < COUNT_OF(languages); i++)
		if (languages[i] == language)
			return true;
	return false;
}

static bool is_optimised(const struct function *function)
{
	vec_each(parameter, &function->parameters)
		if (!die_lives_in_frame(&parameter->die) &&
		    (dwarf_diename(&parameter->die) || dwarf_hasattr(&parameter->die, DW_AT_location)))
			return true;
	return false;
}

static bool declares_own_convention(struct function *function)
{
	return die_number(&function->die, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal;
}

static bool passes_on_stack(const struct function *function)
{
	return function->info->file->arch->convention->passes_on_stack;
}

/* gcc renames a function whose parameters it changes, except to pass them in registers on i386. clang never does. */
static bool may_follow_convention(struct function *function)
{
	if (!is_c_family(function->language) || declares_own_convention(function) || name_has(function, ".isra") ||
	    name_has(function, ".constprop") || name_has(function, ".part") || name_has(function, ".specialized"))
		return false;
	if (function->symbol && !function->symbol->is_local && !name_has(function, ".llvm."))
		return true;
	if (function->symbol && !function->is_from_clang && !passes_on_stack(function))
		return true;
	return !is_optimised(function);
}

/* regparm and gcc's ms_abi are not recorded, and show only as a location that the convention would not give. */
static bool contradicts(const struct location *location, const struct location *by_convention)
{
	for (size_t i = 0; i < by_convention->piece_count; i++) {
		const struct location_piece *piece = &by_convention->pieces[i];
		struct location part = location_part(location, piece->offset, piece->size);

		/* ms_abi passes the address of such a value. */
		if (location->kind == LOCATION_MEMORY || contradicts(&part, &piece->location))
			return true;
	}
	if (location->kind == LOCATION_UNAVAILABLE || by_convention->kind == LOCATION_UNAVAILABLE)
		return false;
	if (location->base == NO_REGISTER || (location->kind == LOCATION_COMPUTED && location->offset))
		return false;
	return location->base != by_convention->base || location->offset != by_convention->offset;
}

/* Without optimisation, a word that came on the stack is used where it lies; one with a new slot came in a register. */
static bool was_spilled(const struct function *function, const struct argument *argument)
{
	return passes_on_stack(function) && argument->location.kind == LOCATION_UNAVAILABLE &&
	       argument->type->size == 4 && argument->type->kind == TYPE_INTEGER;
}

/* On i386 clang passes a small struct as its fields, each of which can go unused. */
static bool is_unused(const struct function *function, Dwarf_Die *parameter, const struct type *type)
{
	if (passes_on_stack(function))
		return die_is_dropped(parameter, type);
	return !dwarf_hasattr(parameter, DW_AT_location);
}

/* A parameter that is assigned before it is read has a location later on, but its callers need not pass it. */
static bool is_overwritten(const struct location *by_dwarf, const struct location *by_convention)
{
	return by_convention->kind == LOCATION_COMPUTED && by_dwarf->kind == LOCATION_UNAVAILABLE &&
	       text_equals(by_dwarf->text, OPTIMISED_OUT);
}

/* The fields of a struct that share a register are passed together, though DWARF may place only the first there. */
static bool has_own_pieces(const struct location *by_dwarf, const struct location *by_convention)
{
	for (size_t i = 0; i < by_dwarf->piece_count && by_convention->kind == LOCATION_COMPUTED; i++)
		if (by_dwarf->pieces[i].location.kind == LOCATION_COMPUTED &&
		    by_dwarf->pieces[i].location.base == by_convention->base)
			return false;
	return by_dwarf->pieces;
}

static void apply_convention(struct function *function, struct argument *arguments, struct arena *arena)
{
	struct abi_call call = { .arch = function->info->file->arch, .arena = &function->info->file->arena };
	struct abi_shape shape = die_shape(function->info, &function->die);
	struct location *places = arena_array(arena, function->parameters.count, sizeof(*places));
	bool is_contradicted = false, optimised = is_optimised(function);

	abi_place_result(&call, &shape);
	for (size_t i = 0; i < function->parameters.count; i++) {
		Dwarf_Die *die = &function->parameters.items[i].die;

		shape = die_shape(function->info, die);
		places[i] = abi_place_argument(&call, &shape);
		if (function->is_from_clang)
			is_contradicted |= passes_on_stack(function) && die_starts_in_register(die);
		else
			is_contradicted |= contradicts(&arguments[i].location, &places[i]) ||
					   (!optimised && was_spilled(function, &arguments[i]));
		/* What is beyond the convention is left to DWARF. clang's callers may not pass what is never used. */
		if (call.is_lost || (function->is_from_clang && optimised &&
				     (has_own_pieces(&arguments[i].location, &places[i]) ||
				      is_unused(function, die, arguments[i].type) ||
				      is_overwritten(&arguments[i].location, &places[i]))))
			places[i] = arguments[i].location;
	}
	for (size_t i = 0; i < function->parameters.count; i++)
		if (!is_contradicted)
			arguments[i].location = places[i];
		else if (!optimised)
			arguments[i].location = location_unavailable(PRIVATE_CONVENTION);
}

static void add_located(struct function *function, const struct code_point *point, struct arena *arena,
			argument_list *parameters)
{
	vec_each(parameter, &function->parameters) {
		struct argument argument = { .name = die_kept_name(point->file, &parameter->die),
					     .type = die_type(function->info, &parameter->die) };

		argument.location = die_location(point, &parameter->die, argument.type);
		vec_push(arena, parameters, argument);
	}
}

bool function_parameters(struct binary *file, uint64_t entry, uint64_t probe_address, struct arena *arena,
			 argument_list *parameters)
{
	struct arena scratch = { 0 };
	struct function function;
	bool is_described = find_function(file, entry, &scratch, &function);
	size_t first = parameters->count;

	if (is_described && function.parameters.count) {
		bool is_entry = probe_address == entry ||
				(function.language == DW_LANG_Go && probe_address == code_go_entry(file, entry));
		struct code_point point = { file, &function.die, is_entry ? entry : probe_address,
					    .is_entry = is_entry };

		add_located(&function, &point, arena, parameters);
		if (is_entry && may_follow_convention(&function))
			apply_convention(&function, parameters->items + first, &scratch);
	}
	arena_free(&scratch);
	return is_described;
}

void scope_parameters(const struct code_point *point, Dwarf_Die *scope, struct arena *arena, argument_list *parameters)
{
	struct arena scratch = { 0 };
	Dwarf_Die unit, origin = die_origin(scope);
	struct function function = { .info = debug_info_of(point->file),
				     .language = dwarf_srclang(dwarf_diecu(scope, &unit, NULL, NULL)) };

	add_declared(&function, &origin, &scratch);
	match_concrete(&function, scope);
	drop_absent(&function);
	add_located(&function, point, arena, parameters);
	arena_free(&scratch);
}

static struct argument described_result(struct function *function)
{
	struct binary *file = function->info->file;
	bool is_go = function->language == DW_LANG_Go;
	Dwarf_Die *owner = is_go && function->go_result.addr ? &function->go_result : &function->die;
	struct abi_shape shape = die_shape(function->info, owner);
	struct abi_call call = { .arch = file->arch, .arena = &file->arena };
	struct argument result = { .type = die_type(function->info, owner),
				   .location = abi_place_result(&call, &shape) };
	/* Rust returns a &str or a slice as C returns a struct of two words. */
	bool is_rust_slice = function->language == DW_LANG_Rust && result.location.pieces && type_sequence(result.type);

	if (is_go && shape.is_aggregate && function->symbol) {
		result.location = go_struct_result(file, function->symbol->address, result.type);
		return result;
	}
	if (result.location.kind == LOCATION_UNAVAILABLE && !result.location.pieces)
		return result;
	if (name_has(function, ".isra") || name_has(function, ".part") ||
	    die_number(&function->die, DW_AT_calling_convention, 0) == DW_CC_nocall)
		result.location = location_unavailable("the compiler may have dropped the result from this copy");
	else if (!is_c_family(function->language) && shape.is_aggregate && !is_rust_slice)
		result.location = location_unavailable(PRIVATE_CONVENTION);
	else if (is_go && function->symbol)
		result.location = abi_result(file, function->symbol->address).location;
	return result;
}

struct argument function_result(struct binary *file, uint64_t entry)
{
	struct arena scratch = { 0 };
	struct function function;
	struct argument result =
		find_function(file, entry, &scratch, &function) ? described_result(&function) : abi_result(file, entry);

	arena_free(&scratch);
	return result;
}
