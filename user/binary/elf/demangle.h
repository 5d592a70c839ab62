/* C++ and Rust symbol names as people write them. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

enum demangle_style {
	DEMANGLE_NAME,	    /* app::work */
	DEMANGLE_SIGNATURE, /* app::work(long, long) */
};

/* A quick test of the prefix: demangle() leaves all other names alone. */
bool is_mangled(const char *name);
/* Without a return type, a Rust hash or a suffix such as ".cold". Gives `name` itself if that is not mangled. */
const char *demangle(const char *name, enum demangle_style style, struct arena *arena);

/* In the order in which one variant of a C++ constructor or destructor may call another. */
enum structor_variant {
	VARIANT_NONE,	  /* some other function */
	VARIANT_DELETING, /* D0, which `delete` calls; also the allocating constructor C3 */
	VARIANT_COMPLETE, /* C1 and D1 */
	VARIANT_BASE,	  /* C2 and D2, which leave out virtual bases */
	VARIANT_UNIFIED,  /* gcc's C4 and D4 */
};

enum structor_variant structor_variant(const char *name);
/* Whether it is a constructor, a destructor or a thunk: symbols of those can differ, and yet demangle alike. */
bool is_structor_or_thunk(const char *name);
