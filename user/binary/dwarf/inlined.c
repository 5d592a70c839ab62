/*
 * DWARF has no index from a function to its DW_TAG_inlined_subroutine entries, so the units are searched once, and
 * the copies tallied by name. The name is the key because each unit that includes a header has its own entry for an
 * inline function, and because a row stands for all the functions of one name.
 */
#include "binary/dwarf/inlined.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "binary/dwarf/debug_info.h"
#include "binary/elf/clones.h"
#include "binary/elf/demangle.h"

/* These limits keep each step of the search under a second. */
#define MAX_INFLATED_SIZE (96 << 20)	   /* libdw inflates every compressed section of a file at once */
#define MAX_FULLY_SEARCHED_SIZE (48 << 20) /* of .debug_info; above it, only a function's own unit is searched */
#define MAX_VISITED_DIES 12000000

/* What is kept of the DIE that copies refer to. Equal keys share one tally, so the pointers can be compared. */
struct origin {
	uint32_t *by_name, *by_signature;
	enum structor_variant variant;
	bool is_thunk;
};

struct inlined_search {
	struct debug_info *info;
	struct inlined_index *index;
	bool is_cxx; /* the unit */
	/* If this is set, it is told of each copy, and the search has no limit. */
	inlined_copy_visitor *visit;
	void *context;
	uint64_t entry; /* of the function that is being searched */
};

static uint32_t *tally_for(struct inlined_search *search, const char *key)
{
	void **slot = hashmap_slot(&search->index->tallies, key, strlen(key));

	if (!*slot)
		*slot = arena_new(&search->info->file->arena, uint32_t);
	return *slot;
}

static struct origin origin_named(struct inlined_search *search, const char *name)
{
	struct arena scratch = { 0 };
	struct origin origin = { tally_for(search, demangle(name, DEMANGLE_NAME, &scratch)),
				 tally_for(search, demangle(name, DEMANGLE_SIGNATURE, &scratch)),
				 .variant = structor_variant(name) };

	arena_free(&scratch);
	return origin;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The tallies are NULL for a function whose copies are of no interest. */
static struct origin describe(struct inlined_search *search, Dwarf_Die *function)
{
	const char *mangled = string_of(function, DW_AT_linkage_name) ?: string_of(function, DW_AT_MIPS_linkage_name);
	const char *name = string_of(function, DW_AT_name);
	struct arena scratch = { 0 };

	if (mangled && is_mangled(mangled))
		return origin_named(search, mangled);
	/* The wrappers of _FORTIFY_SOURCE are artificial. They have the name of the function that they go on to call.
	 */
	if (!name || (!search->is_cxx && die_flag(function, DW_AT_artificial)))
		return (struct origin){ 0 };
	/* gcc gives no mangled name to a C++ function that other units cannot call. Its place tells it from namesakes.
	 */
	if (search->is_cxx && !die_flag(function, DW_AT_external))
		name = arena_printf(&scratch, "%s:%u:%u", name, (unsigned)die_number(function, DW_AT_decl_line, 0),
				    (unsigned)die_number(function, DW_AT_decl_column, 0));
	struct origin origin = origin_named(search, name);

	arena_free(&scratch);
	return origin;
}

static const struct origin *origin_at(struct inlined_search *search, Dwarf_Die *function)
{
	void **slot = hashmap_slot(&search->index->origins, &function->addr, sizeof(function->addr));

	if (!*slot) {
		struct origin origin = describe(search, function);

		*slot = arena_copy(&search->info->file->arena, &origin, sizeof(origin));
	}
	return *slot;
}

/* The function or inlined copy that a copy lies in. A function is described only once it proves to hold one. */
struct host {
	Dwarf_Die *function;
	uint64_t entry;
	struct origin origin;
};

static const struct origin *origin_of_host(struct inlined_search *search, struct host *host)
{
	if (!host->function)
		return &host->origin;
	const struct symbol *symbol = binary_function_at(search->info->file, host->entry);
	struct arena scratch = { 0 };
	const char *target = symbol ? thunk_target(symbol->name, &scratch) : NULL;

	host->origin = target ? origin_named(search, target) : describe(search, host->function);
	host->origin.is_thunk = target != NULL;
	if (symbol && structor_variant(symbol->name) == VARIANT_DELETING)
		host->origin.variant = VARIANT_DELETING;
	host->function = NULL;
	arena_free(&scratch);
	return &host->origin;
}

/* Whether a function's copy within itself carries on the same call, and is not recursion. */
static bool continues_call(const struct origin *host, const struct origin *origin, Dwarf_Die *copy, Dwarf_Die *function)
{
	if (host->by_signature != origin->by_signature)
		return false;
	if (host->is_thunk || host->variant == VARIANT_DELETING ||
	    (host->variant == VARIANT_COMPLETE && origin->variant == VARIANT_BASE))
		return true;
	/* gcc can split off a part and then inline it again. That call has the place of the function's own name. */
	uint64_t column = die_number(function, DW_AT_decl_column, 0);

	return column && die_number(copy, DW_AT_call_column, 0) == column &&
	       die_number(copy, DW_AT_call_line, 0) == die_number(function, DW_AT_decl_line, 0);
}

static struct host tally_copy(struct inlined_search *search, Dwarf_Die *copy, struct host *host)
{
	Dwarf_Attribute attribute;
	Dwarf_Die function;

	if (!dwarf_formref_die(dwarf_attr(copy, DW_AT_abstract_origin, &attribute), &function))
		return (struct host){ 0 };
	const struct origin *origin = origin_at(search, &function);

	if (!origin->by_name)
		return (struct host){ 0 };
	if (continues_call(origin_of_host(search, host), origin, copy, &function))
		return (struct host){ .origin = *origin };
	/* A deleting destructor's copy either calls the real destructor, or holds a copy that is tallied in its turn.
	 */
	if (origin->variant == VARIANT_DELETING)
		return (struct host){ 0 };
	if (search->visit)
		search->visit(
			&(struct inlined_copy){ copy, &function, search->entry, origin->by_name, origin->by_signature },
			search->context);
	++*origin->by_name;
	*origin->by_signature += origin->by_signature != origin->by_name;
	return (struct host){ .origin = *origin };
}

/* The linker keeps one of the duplicates of an inline function. DWARF for the rest points at it, or at no code. */
static bool is_new_code(struct inlined_search *search, Dwarf_Die *function, uint64_t *entry)
{
	return die_entry(function, entry) && binary_is_code(search->info->file, *entry) &&
	       set_add(&search->index->searched, entry, sizeof(*entry));
}

/* `host` is NULL outside code. */
static void search_children(struct inlined_search *search, Dwarf_Die *parent, struct host *host, int depth)
{
	if (depth > 4 * MAX_DIE_DEPTH)
		return;
	die_each_child(child, parent) {
		int tag = dwarf_tag(child);
		struct host inner = { .function = child };

		if (++search->index->visited > MAX_VISITED_DIES && !search->visit)
			return;
		if (tag == DW_TAG_inlined_subroutine && host) {
			inner = tally_copy(search, child, host);
			search_children(search, child, &inner, depth + 1);
		} else if (tag == DW_TAG_subprogram && dwarf_haschildren(child) > 0) {
			bool is_code = is_new_code(search, child, &inner.entry);
			uint64_t outer_entry = search->entry;

			search->entry = inner.entry;
			search_children(search, child, is_code ? &inner : NULL, depth + 1);
			search->entry = outer_entry;
		} else if (tag == DW_TAG_lexical_block) {
			search_children(search, child, host, depth + 1);
		} else if (tag == DW_TAG_namespace || tag == DW_TAG_module ||
			   (die_is_struct(child) && (host || !search->is_cxx))) {
			/* In C++, only a class that is local to a function has its methods' code among its members. */
			search_children(search, child, NULL, depth + 1);
		}
	}
}

static bool is_cxx_unit(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

static void search_unit(struct inlined_search *search, Dwarf_Die *unit)
{
	search->is_cxx = is_cxx_unit(unit);
	if (set_add(&search->index->searched_units, &unit->addr, sizeof(unit->addr)))
		search_children(search, unit, NULL, 0);
}

static void search_all_units(struct inlined_search *search)
{
	Dwarf_Die unit, content;

	for (Dwarf_CU *cursor = NULL; debug_info_next_unit(search->info->dwarf, &cursor, &unit, &content);)
		if (content.addr && dwarf_tag(&content) == DW_TAG_compile_unit)
			search_unit(search, &content);
}

static bool give_up(const struct binary *file)
{
	log_warning(
		"the debug information of %s is too large to search for inlined copies, whose calls are not counted",
		file->path);
	return false;
}

/* The two differ for an alias, and for a function that has no mangled name in DWARF. Gives whether DWARF has it. */
static bool names_of(struct inlined_search *search, const struct symbol *function, struct origin names[2],
		     Dwarf_Die *unit)
{
	struct arena scratch = { 0 };
	enum symbol_role role;
	Dwarf_Die die;
	bool is_described =
		debug_info_function(search->info, function->address, &die) && dwarf_diecu(&die, unit, NULL, NULL);

	search->is_cxx = is_described && is_cxx_unit(unit);
	names[0] = origin_named(search, symbol_stem(function->name, search->info->file->is_go, &role, &scratch));
	names[1] = is_described ? describe(search, &die) : (struct origin){ 0 };
	arena_free(&scratch);
	return is_described;
}

bool binary_inlined_copies(struct binary *file, const struct symbol *function, bool is_one_overload, uint32_t *count)
{
	struct debug_info_size size = debug_info_size(file);
	struct origin names[2];
	Dwarf_Die unit;

	*count = 0;
	if (size.inflated > MAX_INFLATED_SIZE && !(file->debug_info && file->debug_info->inlined.is_whole))
		return give_up(file);
	struct debug_info *info = size.units ? debug_info_of(file) : NULL;

	if (!info)
		return false;
	struct inlined_search search = { .info = info, .index = &info->inlined };

	if (!set_count(&search.index->searched_units) && size.units <= MAX_FULLY_SEARCHED_SIZE)
		search_all_units(&search);
	if (size.units > MAX_FULLY_SEARCHED_SIZE && !search.index->is_whole)
		log_warning("the debug information of %s is large, so a function's inlined copies in other source "
			    "files are not sought",
			    file->path);
	if (search.index->visited > MAX_VISITED_DIES)
		return give_up(file);
	bool is_described = names_of(&search, function, names, &unit);

	if (is_described)
		search_unit(&search, &unit);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i].by_name && (!i || names[i].by_name != names[0].by_name))
			*count += is_one_overload ? *names[i].by_signature : *names[i].by_name;
	return is_described;
}

void inlined_keys_of(struct debug_info *info, const struct symbol *function, bool is_one_overload, const void *keys[2])
{
	struct inlined_search search = { .info = info, .index = &info->inlined };
	struct origin names[2];
	Dwarf_Die unit;

	names_of(&search, function, names, &unit);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		keys[i] = is_one_overload ? names[i].by_signature : names[i].by_name;
}

void debug_info_each_copy(struct debug_info *info, inlined_copy_visitor *visit, void *context)
{
	struct inlined_search search = { info, &info->inlined, .visit = visit, .context = context };

	/* The tallies are the keys, so they stay, and are counted afresh. */
	hashmap_each(tally, &search.index->tallies)
		*(uint32_t *)tally->value = 0;
	set_free(&search.index->searched);
	set_free(&search.index->searched_units);
	search_all_units(&search);
	search.index->visited = 0;
	search.index->is_whole = true;
}
