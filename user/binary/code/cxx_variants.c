/*
 * The Itanium C++ ABI gives a destructor up to three symbols: deleting (D0), complete object (D1) and base object (D2).
 * A constructor has two (C1, C2), gcc -Os adds a unified one (C4, D4), and a virtual function can have thunks. Each may
 * call another, hold its own copy of the body, or be an alias; that depends on the compiler and the optimiser, and
 * only the code tells. A call should be counted where the body runs.
 *
 * A variant with its own body can call another too, as a tree's destructor does for the children. But recursion
 * must end, so it then has a way to return without that call. One that has no such way only delegates.
 */
#include "binary/code/cxx_variants.h"

#include <string.h>

#include "base/set.h"
#include "binary/code/decode.h"
#include "binary/code/plt.h"
#include "binary/elf/demangle.h"

typedef VEC(uint64_t) address_stack;

struct chooser {
	struct binary *file;
	struct arena scratch;
	struct hashmap entries; /* a signature to the address_stack of its matches */
};

static address_stack *entries_of(struct chooser *chooser, const char *signature)
{
	void **slot = hashmap_slot(&chooser->entries, signature, strlen(signature));

	if (!*slot)
		*slot = arena_new(&chooser->scratch, address_stack);
	return *slot;
}

static bool holds(const address_stack *addresses, uint64_t address)
{
	vec_each(known, addresses)
		if (*known == address)
			return true;
	return false;
}

/* One search of a function's paths, each of which stops at a call of one of `others`. */
struct walk {
	struct binary *file;
	const struct symbol *function;
	const address_stack *others;
	struct arena arena;
	struct set visited;
	address_stack pending;
	bool calls_other, can_return;
};

static bool is_inside(const struct walk *walk, uint64_t address)
{
	return address - walk->function->address < walk->function->size;
}

static void visit_later(struct walk *walk, uint64_t address)
{
	if (is_inside(walk, address) && set_add(&walk->visited, &address, sizeof(address)))
		vec_push(&walk->arena, &walk->pending, address);
}

static void follow(struct walk *walk, const struct instruction *instruction)
{
	enum flow flow = instruction->flow;
	/* A shared library calls even its own exported functions through the PLT or the GOT. */
	uint64_t destination = plt_destination(walk->file, instruction);
	bool is_to_other = !is_inside(walk, destination) && holds(walk->others, destination);

	walk->calls_other |= is_to_other;
	if (flow == FLOW_NEXT || flow == FLOW_BRANCH || (flow == FLOW_CALL && !is_to_other))
		visit_later(walk, instruction->address + instruction->size);
	/* A conditional branch out of the function leads to its cold part, which is left aside. */
	if (flow == FLOW_BRANCH || (flow == FLOW_JUMP && is_inside(walk, destination)))
		visit_later(walk, destination);
	else if (flow == FLOW_RETURN || ((flow == FLOW_JUMP || flow == FLOW_INDIRECT_JUMP) && !is_to_other))
		walk->can_return = true;
}

static bool only_delegates(struct binary *file, const struct symbol *function, const address_stack *others)
{
	struct walk walk = { .file = file, .function = function, .others = others };
	struct instruction instruction;

	visit_later(&walk, function->address);
	while (walk.pending.count && !walk.can_return) {
		if (code_decode(file, walk.pending.items[--walk.pending.count], &instruction))
			follow(&walk, &instruction);
		else
			walk.can_return = true;
	}
	set_free(&walk.visited);
	arena_free(&walk.arena);
	return walk.calls_other && !walk.can_return;
}

static void add_thunks_to(struct chooser *chooser, const struct function_match *match, const char *name,
			  struct arena *arena, function_match_list *chosen)
{
	struct derived_symbols derived = binary_derived_from(chooser->file, name);

	vec_each(thunk, &derived) {
		address_stack *entries = entries_of(chooser, match->signature);

		if (thunk->role != ROLE_THUNK || holds(entries, thunk->symbol->address) ||
		    only_delegates(chooser->file, thunk->symbol, entries))
			continue;
		vec_push(&chooser->scratch, entries, thunk->symbol->address);
		struct function_match *added = vec_push(arena, chosen, *match);

		added->symbol = thunk->symbol;
		added->role = ROLE_THUNK;
		added->thunk_of = match->symbol;
	}
}

/* Of a complete and a base destructor at one address, only one is among the matches, and thunks name the first. */
static void add_thunks(struct chooser *chooser, const struct function_match *match, struct arena *arena,
		       function_match_list *chosen)
{
	add_thunks_to(chooser, match, match->symbol->name, arena, chosen);
	if (structor_variant(match->symbol->name) != VARIANT_BASE)
		return;
	struct symbol_range aliases = binary_symbols_at(chooser->file, match->symbol->address);

	vec_each(alias, &aliases)
		if (alias != match->symbol && structor_variant(alias->name) == VARIANT_COMPLETE &&
		    !strcmp(demangle(alias->name, DEMANGLE_SIGNATURE, &chooser->scratch), match->signature))
			add_thunks_to(chooser, match, alias->name, arena, chosen);
}

void cxx_choose_entries(struct binary *file, bool adds_thunks, struct arena *arena, function_match_list *matches)
{
	struct chooser chooser = { .file = file };
	function_match_list chosen = { 0 };

	vec_each(match, matches) {
		if (!is_mangled(match->symbol->name))
			continue;
		address_stack *entries = entries_of(&chooser, match->signature);

		vec_push(&chooser.scratch, entries, match->symbol->address);
	}
	if (!chooser.entries.count)
		return;
	vec_each(match, matches) {
		if (!is_mangled(match->symbol->name)) {
			vec_push(arena, &chosen, *match);
			continue;
		}
		const address_stack *entries = entries_of(&chooser, match->signature);

		if (entries->count == 1 || !is_structor_or_thunk(match->symbol->name) ||
		    !only_delegates(file, match->symbol, entries))
			vec_push(arena, &chosen, *match);
		if (adds_thunks)
			add_thunks(&chooser, match, arena, &chosen);
	}
	*matches = chosen;
	hashmap_free(&chooser.entries);
	arena_free(&chooser.scratch);
}
