/* The symbols that a compiler derives from a function: clones, split-off parts and C++ thunks. */
#pragma once

#include "binary/elf/symbols.h"

/* The last that applies to a symbol counts. */
enum symbol_role {
	ROLE_FUNCTION,
	ROLE_CLONE,
	ROLE_PART, /* an entry only where the rest of the function was inlined into every caller */
	ROLE_COLD,
	ROLE_THUNK, /* adjusts `this`, and then runs a virtual function */
};

/* The name without the compiler's suffixes, such as ".isra.0". A thunk is taken as a function of its own. */
const char *symbol_stem(const char *name, bool is_go, enum symbol_role *role, struct arena *arena);
/* The mangled name of the function that a thunk runs; NULL if this is not a thunk's name. */
const char *thunk_target(const char *name, struct arena *arena);

struct derived_symbol {
	const char *origin; /* the mangled name of the function that it comes from */
	const struct symbol *symbol;
	enum symbol_role role;
};

struct derived_symbols {
	struct derived_symbol *items;
	size_t count;
};

/* The clones, parts and thunks of the function with this mangled name. Cold parts are left out. */
struct derived_symbols binary_derived_from(struct binary *file, const char *stem);
