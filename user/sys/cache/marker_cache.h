/* Remembers which files have which markers, so that a marker can be named without its file. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct cached_marker {
	const char *path; /* absolute */
	const char *provider, *name;
};

typedef VEC(struct cached_marker) cached_marker_list;

struct scan_totals {
	size_t files, markers; /* of the files that have any */
};

/* Records the markers of files, and of all below folders. A named file that is not usable ELF is an error. */
int marker_cache_scan(const string_list *paths, struct scan_totals *totals);
/*
 * Appends the markers that two globs match, by path, provider and name, after reading again each file that has
 * changed. No cache means no markers; one that is too new, or that root cannot trust, is an error.
 */
int marker_cache_find(const char *provider, const char *name, struct arena *arena, cached_marker_list *found);
