#include "probe/coverage.h"

#include <string.h>

#include "base/text.h"
#include "binary/dwarf/inlined.h"
#include "binary/elf/demangle.h"
#include "binary/go/table.h"

/* A linker that folds identical code can put thousands of names at one address. */
#define MAX_ALIASES 32

/* What was matched under one name. */
struct row {
	VEC(uint64_t) entries;
	bool has_skipped, has_plain_destructor;
};

struct audit {
	struct binary *file;
	struct arena *arena, scratch;
	struct hashmap rows;
	enum copies copies;
};

static struct row *row_named(struct audit *audit, const char *name)
{
	void **slot = hashmap_slot(&audit->rows, name, strlen(name));

	if (!*slot)
		*slot = arena_new(&audit->scratch, struct row);
	return *slot;
}

static bool is_probed(const struct row *row, uint64_t entry)
{
	vec_each(known, &row->entries)
		if (*known == entry)
			return true;
	return false;
}

static struct symbol_range aliases_of(struct audit *audit, const struct symbol *symbol)
{
	struct symbol_range aliases = binary_symbols_at(audit->file, symbol->address);

	return aliases.count <= MAX_ALIASES ? aliases : (struct symbol_range){ symbol, 1 };
}

/* A clone or a part is named after any one of its function's aliases. */
static const struct symbol *find_unprobed(struct audit *audit, const struct function_match *match,
					  enum symbol_role role)
{
	struct symbol_range aliases = aliases_of(audit, match->symbol);
	enum symbol_role unused;

	vec_each(alias, &aliases) {
		const char *stem = symbol_stem(alias->name, audit->file->is_go, &unused, &audit->scratch);
		struct derived_symbols derived = binary_derived_from(audit->file, stem);

		vec_each(relative, &derived)
			if (relative->role == role &&
			    !is_probed(row_named(audit, match->name), relative->symbol->address))
				return relative->symbol;
	}
	return NULL;
}

/* In C an alias is another name for the same function. Mangled names share code only where it happens to be equal. */
static const char *find_folded(struct audit *audit, const struct function_match *match)
{
	struct symbol_range aliases = binary_symbols_at(audit->file, match->symbol->address);

	if (!is_mangled(match->symbol->name) || match->role == ROLE_THUNK)
		return NULL;
	vec_each(alias, &aliases) {
		if (alias == match->symbol || alias->kind != SYMBOL_FUNCTION || !is_mangled(alias->name))
			continue;
		const char *name = demangle(alias->name, DEMANGLE_NAME, &audit->scratch);

		if (!text_equals(name, match->name))
			return name;
	}
	return NULL;
}

/* In an unstripped Go program an assembly function's plain name is its wrapper's, which its own package bypasses. */
static bool is_go_wrapper(struct audit *audit, const struct function_match *match)
{
	const struct go_function *function =
		audit->file->is_go ? go_function_at(audit->file, match->symbol->address) : NULL;

	return function && function->wrapped && function->wrapped->is_assembly &&
	       text_equals(match->name, function->name);
}

static const char *find_reason(struct audit *audit, const struct function_match *match, bool is_one_overload,
			       struct point *point)
{
	uint32_t *copies = &point->inlined_copies;
	const struct row *row = row_named(audit, match->name);
	bool knows_copies =
		binary_inlined_copies(audit->file, match->thunk_of ?: match->symbol, is_one_overload, copies);
	const char *folded = find_folded(audit, match);
	const struct symbol *clone = find_unprobed(audit, match, ROLE_CLONE);
	const struct symbol *part = knows_copies ? NULL : find_unprobed(audit, match, ROLE_PART);

	if (audit->copies == COPIES_PROBED)
		*copies = 0;
	point->shares_code = folded != NULL;
	if (folded)
		return arena_printf(audit->arena, "shares its code with %s, whose calls are counted too", folded);
	if (match->role == ROLE_PART)
		return arena_printf(audit->arena,
				    "was inlined but for %s, and calls that do not reach that are not counted",
				    match->symbol->name);
	if (*copies)
		return arena_printf(audit->arena, "has %u inlined %s, whose calls are not counted%s", *copies,
				    *copies == 1 ? "copy" : "copies",
				    audit->copies == COPIES_LACK_RETURN ? ", as a copy has no return to see"
				    : point->is_return			? ""
									: " without --inlined");
	if (is_go_wrapper(audit, match))
		return arena_printf(audit->arena, "is a wrapper, and direct calls of %s.abi0 are not counted",
				    match->name);
	if (row->has_skipped)
		return "has a namesake that was skipped";
	if (clone)
		return arena_printf(audit->arena, "has a clone, %s, whose calls are not counted", clone->name);
	/* gcc splits a function so that callers can inline its first part. */
	if (part)
		return arena_printf(audit->arena,
				    "was split (%s), and calls that run its first part inline are not counted",
				    part->name);
	/* Where a destructor adds nothing to its base class's, clang uses that one in its place. */
	if (!row->has_plain_destructor && !is_one_overload && structor_variant(match->symbol->name) == VARIANT_DELETING)
		return "has code of its own only for `delete`, and other destructions are not counted";
	return NULL;
}

void find_missed_calls(struct binary *file, const matched_point_list *matched, bool is_one_overload, enum copies copies,
		       struct arena *arena, point_list *points)
{
	struct audit audit = { .file = file, .arena = arena, .copies = copies };

	vec_each(item, matched) {
		struct row *row = row_named(&audit, item->match->name);

		row->has_skipped |= item->was_skipped;
		row->has_plain_destructor |= structor_variant(item->match->symbol->name) > VARIANT_DELETING;
		vec_push(&audit.scratch, &row->entries, item->match->symbol->address);
	}
	vec_each(item, matched) {
		/* A probe on a clone by its own name, or on one instruction, does not claim to count a function's
		 * calls. */
		if (item->was_skipped || item->match->has_suffix)
			continue;
		struct point *point = &points->items[item->index];

		if (point->address == point->entry)
			point->missed_calls = find_reason(&audit, item->match, is_one_overload, point);
	}
	hashmap_free(&audit.rows);
	arena_free(&audit.scratch);
}
