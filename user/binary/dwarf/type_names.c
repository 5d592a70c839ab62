#include "binary/dwarf/type_names.h"

#include <string.h>

#include "base/text.h"

struct search {
	const char *tag, *name; /* of `struct app::Session`: "struct" and "app::Session" */
	Dwarf_Die best;
	int best_rank;
	bool is_ambiguous;
};

/* The word that C puts before the DIE's name: "" for none, and NULL if it is not a type. */
static const char *tag_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_typedef:
	case DW_TAG_base_type:
		return "";
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return "struct";
	case DW_TAG_union_type:
		return "union";
	case DW_TAG_enumeration_type:
		return "enum";
	default:
		return NULL;
	}
}

/* Compares the name with the DIE's and its scopes', from the end. Gives the scope outside those, or NULL. */
static const struct scope *match_scopes(const struct scope *scope, const char *name, size_t length)
{
	Dwarf_Die die = scope->die;
	const char *own = scope->outer ? dwarf_diename(&die) : NULL;
	size_t own_length = own ? strlen(own) : 0;

	if (!own || own_length > length || memcmp(name + length - own_length, own, own_length) != 0)
		return NULL;
	length -= own_length;
	if (!length)
		return scope->outer;
	return length > 2 && memcmp(name + length - 2, "::", 2) == 0 ? match_scopes(scope->outer, name, length - 2)
								     : NULL;
}

/* The type behind any typedefs. False if it is only declared here. */
static bool peel(Dwarf_Die *die, Dwarf_Die *plain)
{
	return dwarf_peel_type(die, plain) == 0 && !dwarf_hasattr(plain, DW_AT_declaration);
}

/* Each unit that includes a header has its own copy of the types in it. */
static bool differ(Dwarf_Die *one, Dwarf_Die *other)
{
	Dwarf_Die a, b;

	return peel(one, &a) && peel(other, &b) &&
	       (dwarf_bytesize(&a) != dwarf_bytesize(&b) ||
		die_number(&a, DW_AT_decl_line, 0) != die_number(&b, DW_AT_decl_line, 0));
}

static bool consider(struct scope *scope, void *context)
{
	struct search *search = context;
	const char *tag = tag_of(&scope->die);
	Dwarf_Die plain;

	if (!tag || (search->tag && !text_equals(tag, search->tag)) || dwarf_hasattr(&scope->die, DW_AT_declaration))
		return true;
	const struct scope *outside = match_scopes(scope, search->name, strlen(search->name));

	if (!outside)
		return true;
	/* A whole name beats the end of a longer one, a typedef beats a tag, and a definition beats a declaration. */
	int rank = 1 + (outside->outer ? 0 : 4) + (*tag ? 0 : 2) + peel(&scope->die, &plain);

	if (rank == search->best_rank)
		search->is_ambiguous |= differ(&search->best, &scope->die);
	if (rank > search->best_rank) {
		search->best = scope->die;
		search->best_rank = rank;
		search->is_ambiguous = false;
	}
	return true;
}

struct type *dwarf_type_named(struct debug_info *info, const char *name, bool *is_ambiguous)
{
	static const char *const tags[][2] = {
		{ "struct ", "struct" }, { "class ", "struct" }, { "union ", "union" }, { "enum ", "enum" }
	};
	struct search search = { .name = name };

	for (size_t i = 0; i < COUNT_OF(tags); i++)
		if (text_starts_with(name, tags[i][0]))
			search = (struct search){ .tag = tags[i][1], .name = name + strlen(tags[i][0]) };
	debug_info_walk(info, consider, &search);
	*is_ambiguous = search.is_ambiguous;
	return search.best_rank && !search.is_ambiguous ? type_of_die(info, &search.best) : NULL;
}

struct offer {
	struct arena *arena;
	struct near_matches *near;
	struct set seen;
};

static bool offer_type(struct scope *scope, void *context)
{
	struct offer *offer = context;
	const char *tag = tag_of(&scope->die), *name = tag ? dwarf_diename(&scope->die) : NULL;

	if (name && set_add(&offer->seen, name, strlen(name)))
		near_matches_offer(offer->near, arena_strdup(offer->arena, name));
	return true;
}

void dwarf_offer_types(struct debug_info *info, struct arena *arena, struct near_matches *near)
{
	struct offer offer = { .arena = arena, .near = near };

	debug_info_walk(info, offer_type, &offer);
	set_free(&offer.seen);
}
