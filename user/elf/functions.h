/* Finding a file's functions by the names that people know them by. */
#pragma once

#include "base/match.h"
#include "elf/clones.h"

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
void elf_find_functions(struct elf_file *file, const char *pattern, struct arena *arena, function_match_list *found);
/* Offers each function's name. */
void elf_offer_functions(struct elf_file *file, struct arena *arena, struct near_matches *near);

/* Of a mixed file, the one that comes last in enum language. */
enum language elf_language(struct elf_file *file);
/* Cheaper than asking for the language. */
bool elf_is_go(const struct elf_file *file);
