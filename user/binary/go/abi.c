/*
 * Go's linker adds ".abi0" to the ELF symbols of functions that take their arguments on the stack. A stripped file has
 * only the runtime's table, which lacks that, so there it follows from the compiler's rules (ssagen/abi.go).
 */
#include "binary/go/abi.h"

#include <string.h>

#include "arch/abi.h"
#include "base/text.h"
#include "binary/elf/symbols.h"
#include "binary/go/table.h"

/* More than any machine has registers for. */
#define MAX_SCALARS 64
/* x86-64 has the fewest. */
#define MIN_FLOAT_REGISTERS 15

/* The numbers and pointers of a value, in the order in which ABIInternal gives them registers. */
struct scalars {
	struct member items[MAX_SCALARS];
	size_t count;
	unsigned steps;
};

/* Only these packages may write assembly for ABIInternal, and they use both conventions. time.now is the runtime's. */
static bool may_have_register_assembly(const char *name)
{
	static const char *const packages[] = {
		"runtime.", "runtime/", "reflect.", "syscall.", "internal/", "time.now"
	};

	for (size_t i = 0; i < COUNT_OF(packages); i++)
		if (text_starts_with(name, packages[i]))
			return true;
	return false;
}

/* cgo writes these with //go:cgo_unsafe_args, as it hands C the address of their arguments. */
static bool is_cgo_stub(const char *name)
{
	const char *last = strrchr(name, '.') ?: name;

	if (text_equals(last, "._Cfunc_CString") || text_equals(last, "._Cfunc_CBytes") ||
	    text_equals(last, "._Cfunc_GoString") || text_equals(last, "._Cfunc_GoStringN") ||
	    text_equals(last, "._Cfunc_GoBytes") || text_equals(last, "._Cfunc__CMalloc"))
		return false;
	return text_starts_with(last, "._Cfunc_") || text_starts_with(last, "._C2func_") ||
	       text_equals(last, "._cgo_cmalloc");
}

/* "path/to/package.name". Wrappers of methods, closures and generic functions have more to their names. */
static bool is_plain_name(const char *name)
{
	const char *dot = strchr(path_basename(name), '.');

	return dot && !strpbrk(dot + 1, ".-") && !strpbrk(name, "[:");
}

static enum go_abi abi_by_rules(const struct go_function *function)
{
	if (function->is_assembly)
		return may_have_register_assembly(function->name) || !strchr(function->name, '.') ? GO_ABI_UNKNOWN
												  : GO_ABI_STACK;
	/* It may be an ABI0 wrapper with its function inlined, or a function that only hides from stack traces. */
	if (function->is_wrapper && !function->wrapped && is_plain_name(function->name))
		return GO_ABI_UNKNOWN;
	/* Up to Go 1.20, all instances of a generic function and their wrappers are named "F[...]". */
	if (!function->wrapped || strchr(function->name, '['))
		return is_cgo_stub(function->name) ? GO_ABI_STACK : GO_ABI_REGISTERS;
	enum go_abi inner = abi_by_rules(function->wrapped);

	if (inner == GO_ABI_UNKNOWN)
		return inner;
	return inner == GO_ABI_STACK ? GO_ABI_REGISTERS : GO_ABI_STACK;
}

/* Any program that has both conventions, and its symbols, has this in the runtime. */
static bool has_marked_symbols(struct binary *file)
{
	struct arena scratch = { 0 };
	symbol_list found = { 0 };

	binary_symbols_named(file, "runtime.morestack.abi0", &scratch, &found);
	arena_free(&scratch);
	return found.count > 0;
}

enum go_abi go_abi_at(struct binary *file, uint64_t entry)
{
	if (!file->is_go)
		return GO_ABI_NONE;
	const struct symbol *symbol = binary_function_at(file, entry);
	const struct go_function *function = go_function_at(file, entry);
	bool has_table = go_table_of(file)->functions.count > 0;

	/* Without the table, as before Go 1.18, a C function is known by having no package in its name. */
	if (has_table ? !function || function->is_foreign : symbol && !strchr(symbol->name, '.'))
		return GO_ABI_NONE;
	if (!function && !symbol)
		return GO_ABI_UNKNOWN;
	if (!file->arch->convention->go.register_count)
		return GO_ABI_STACK;
	if (!symbol || !has_marked_symbols(file))
		return function ? abi_by_rules(function) : GO_ABI_STACK;
	/* Assembly that belongs to no package has no declaration in Go, and takes what its callers agree on. */
	if (function && function->is_assembly && !strchr(function->name, '.'))
		return GO_ABI_UNKNOWN;
	return text_ends_with(symbol->name, ".abi0") ? GO_ABI_STACK : GO_ABI_REGISTERS;
}

/* False for a value that registers cannot hold, such as an array of more than one element. */
static bool list_scalars(struct type *type, uint64_t bit_offset, struct scalars *scalars)
{
	struct arena scratch = { 0 };
	member_list members = { 0 };
	bool fits = true;

	if (!type->size)
		return true;
	if (scalars->count == MAX_SCALARS || ++scalars->steps > 4 * MAX_SCALARS)
		return false;
	if (type->kind == TYPE_ARRAY)
		return type_target(type)->size == type->size && list_scalars(type_target(type), bit_offset, scalars);
	if (type->kind != TYPE_STRUCT)
		scalars->items[scalars->count++] = (struct member){ .type = type, .bit_offset = bit_offset };
	type_list_members(type, &scratch, &members);
	vec_each(member, &members)
		fits = fits && list_scalars(member->type, bit_offset + member->bit_offset, scalars);
	arena_free(&scratch);
	return fits;
}

bool go_align_pieces(struct type *type, struct location_piece *pieces, size_t count)
{
	struct scalars scalars = { 0 };

	if (!list_scalars(type, 0, &scalars) || scalars.count != count)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (pieces[i].size != scalars.items[i].type->size)
			return false;
		pieces[i].offset = scalars.items[i].bit_offset / 8;
	}
	return true;
}

struct location go_struct_result(struct binary *file, uint64_t entry, struct type *type)
{
	struct location whole = location_unavailable(IN_SEVERAL_PLACES);
	struct location on_stack = location_unavailable("it is returned on the stack");
	struct scalars scalars = { 0 };
	unsigned integers = 0, floats = 0;

	if (go_abi_at(file, entry) != GO_ABI_REGISTERS || !list_scalars(type, 0, &scalars))
		return on_stack;
	struct location_piece *pieces = arena_array(&file->arena, scalars.count, sizeof(*pieces));

	for (size_t i = 0; i < scalars.count; i++) {
		const struct type *field = scalars.items[i].type;
		bool is_float = field->kind == TYPE_FLOAT;

		if (field->kind == TYPE_OPAQUE)
			return location_unavailable("it holds a complex number or a function");
		if (is_float ? ++floats > MIN_FLOAT_REGISTERS : ++integers > file->arch->convention->go.register_count)
			return on_stack;
		pieces[i] = (struct location_piece){ scalars.items[i].bit_offset / 8, field->size,
						     is_float ? location_unavailable(IN_VECTOR_REGISTER)
							      : abi_go_argument(file->arch, true, integers - 1) };
	}
	whole.pieces = pieces;
	whole.piece_count = scalars.count;
	return whole;
}
