/*
 * A large function has thousands of DIEs, and libdw would search them for each address. So the ranges of its inlined
 * calls are listed once.
 */
#include "binary/dwarf/call_chain.h"

#include "binary/dwarf/debug_info.h"
#include "binary/elf/demangle.h"

/* Damaged DIEs can be each other's siblings. */
#define MAX_DIES_IN_FUNCTION 1000000
/* Rust's iterators nest far deeper than types do. */
#define MAX_SCOPE_DEPTH 256

struct inlined_call {
	Dwarf_Die die;
	struct inlined_call *outer;
	unsigned depth;
};

struct call_range {
	uint64_t start, end;
	struct inlined_call *call;
};

struct function_calls {
	VEC(struct call_range) ranges;
	size_t visited;
};

static struct inlined_call *add_call(struct arena *arena, struct function_calls *calls, Dwarf_Die *die,
				     struct inlined_call *outer)
{
	struct call_range range = { .call = arena_new(arena, struct inlined_call) };
	Dwarf_Addr base;

	*range.call = (struct inlined_call){ *die, outer, outer ? outer->depth + 1 : 0 };
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
		vec_push(arena, &calls->ranges, range);
	return range.call;
}

static void list_calls(struct arena *arena, struct function_calls *calls, Dwarf_Die *scope, struct inlined_call *outer,
		       unsigned depth)
{
	die_each_child(child, scope) {
		int tag = dwarf_tag(child);

		if (++calls->visited > MAX_DIES_IN_FUNCTION || depth == MAX_SCOPE_DEPTH)
			return;
		if (tag == DW_TAG_inlined_subroutine)
			list_calls(arena, calls, child, add_call(arena, calls, child, outer), depth + 1);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
			list_calls(arena, calls, child, outer, depth + 1);
	}
}

static struct inlined_call *innermost_call(struct inlined_calls *known, Dwarf_Die *function, uint64_t address)
{
	void **slot = hashmap_slot(&known->by_function, &function->addr, sizeof(function->addr));
	struct inlined_call *innermost = NULL;

	if (!*slot) {
		*slot = arena_new(&known->arena, struct function_calls);
		list_calls(&known->arena, *slot, function, NULL, 0);
	}
	vec_each(range, &((struct function_calls *)*slot)->ranges)
		if (range->start <= address && address < range->end &&
		    (!innermost || range->call->depth > innermost->depth))
			innermost = range->call;
	return innermost;
}

/* As its symbol would give it. gcc writes no mangled name for what is private to a file. */
static const char *name_of(Dwarf_Die *call, struct arena *arena)
{
	Dwarf_Attribute attribute;
	const char *mangled =
		dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute)
					 ?: dwarf_attr_integrate(call, DW_AT_MIPS_linkage_name, &attribute));

	if (mangled && is_mangled(mangled))
		return demangle(mangled, DEMANGLE_NAME, arena);
	return dwarf_diename(call) ?: "[unnamed]";
}

static struct source_line position_at(struct debug_info *info, uint64_t address)
{
	Dwarf_Die unit;
	Dwarf_Line *row = debug_info_unit_at(info, address, &unit) ? dwarf_getsrc_die(&unit, address) : NULL;
	int line;

	if (!row || dwarf_lineno(row, &line) || line < 0)
		return (struct source_line){ 0 };
	return (struct source_line){ .file = dwarf_linesrc(row, NULL, NULL), (uint32_t)line };
}

bool dwarf_lines_at(struct binary *file, struct inlined_calls *known, uint64_t address, bool wants_positions,
		    struct arena *arena, source_line_list *lines)
{
	struct debug_info *info = debug_info_of(file);
	Dwarf_Die function;

	if (!info || !debug_info_function_at(info, address, &function))
		return false;
	struct source_line line = wants_positions ? position_at(info, address) : (struct source_line){ 0 };

	for (struct inlined_call *call = innermost_call(known, &function, address); call; call = call->outer) {
		line.function = name_of(&call->die, arena);
		vec_push(arena, lines, line);
		line = (struct source_line){ 0 };
		if (wants_positions) {
			line.file = die_file(&call->die, DW_AT_call_file);
			line.line = (uint32_t)die_number(&call->die, DW_AT_call_line, 0);
		}
	}
	vec_push(arena, lines, line);
	return true;
}

void inlined_calls_free(struct inlined_calls *known)
{
	hashmap_free(&known->by_function);
	arena_free(&known->arena);
	*known = (struct inlined_calls){ 0 };
}
