/* Finding a file's functions by the names that people know them by. */
#pragma once

#include "base/match.h"
#include "binary/elf/clones.h"

struct function_match {
	const char *name;      /* to show: "app::work", which overloads, clones and versions share */
	const char *signature; /* "app::work(long, long)"; the same as `name` outside C++ */
	const struct symbol *symbol;
	enum symbol_role role;	       /* in a clone or a part, arguments may have moved or gone */
	bool has_suffix;	       /* it was asked for as "work.isra.0", and `name` says so */
	const struct symbol *thunk_of; /* with ROLE_THUNK */
};

typedef VEC(struct function_match) function_match_list;

/*
 * Appends the entry points that a name or glob matches: all overloads, template instances, statics,
 * versions (or the one in name@VERSION) and clones. An address comes once for each `name` that it has.
 */
void binary_find_functions(struct binary *file, const char *pattern, struct arena *arena, function_match_list *found);
/* The same test for one name, which may be mangled. */
bool function_name_matches(const char *pattern, const char *stem);
/* Offers each function's name. */
void binary_offer_functions(struct binary *file, struct arena *arena, struct near_matches *near);
