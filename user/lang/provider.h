/* The names and types of markers' arguments, from DTrace provider files: the user's, then the built-in ones. */
#pragma once

#include "lang/provider_file.h"

/* Set `arena`, which holds everything, and leave the rest zero. */
struct provider_set {
	struct arena *arena;
	declared_marker_list given, built_in;
	unsigned parsed_built_ins; /* a bit for each provider */
};

int provider_set_load(struct provider_set *set, const char *path);
/* `path` is only for errors. */
int provider_set_parse(struct provider_set *set, const char *path, const char *bytes, size_t size);

#define ANY_ARGUMENT_COUNT SIZE_MAX

/*
 * NULL if nothing declares it. A marker can be declared once for each number of arguments, as releases of a program
 * differ. The user's files come first, even if none of their declarations has `count` arguments; a built-in one is
 * given only if it has.
 */
const struct declared_marker *provider_set_find_by_count(struct provider_set *set, const char *provider,
							 const char *name, size_t count);

/* Whether a start nests in the open span even at the same stack depth, and an end closes the innermost. */
bool marker_always_nests(const char *provider, const char *name);

/* Another marker of the same provider whose semaphore must be raised for this one to fire every time; or NULL. */
const char *marker_companion(const char *provider, const char *name);
