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
