/* Matching names: globs, and near misses for "did you mean". */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/memory.h"

/* Only `*` and `?` are special: brackets and backslashes are ordinary in C++ and Go names. */
bool glob_matches(const char *pattern, const char *text);
bool glob_has_wildcard(const char *pattern);

#define MAX_NEAR_MATCHES 3

/* Set `wanted`, leave the rest zero, and offer every known name. The names must outlive this. */
struct near_matches {
	const char *wanted;
	const char *names[MAX_NEAR_MATCHES];
	size_t distances[MAX_NEAR_MATCHES];
	size_t count;
};

void near_matches_offer(struct near_matches *near, const char *name);
/* "did you mean a, b or c?  ", ready to stand before a next step; "" when nothing was near. */
const char *near_matches_question(const struct near_matches *near, struct arena *arena);
