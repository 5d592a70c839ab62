/* Globals, statics and thread-locals: found by name in the target's files, wherever those are in each process. */
#pragma once

#include "base/match.h"
#include "probe/sites.h"

struct found_variable {
	struct target_file *file; /* NULL if there is none */
	struct argument variable;
	const char *error; /* if the name is ambiguous */
};

/* Looks in `first`, which may be NULL, and then in the files that are searched for probes. Answers are remembered. */
const struct found_variable *variable_search(struct finder *finder, struct target_file *first, const char *name);
/* The same with no first file, and an error that offers near names if there is no such variable. */
int variable_find(struct finder *finder, const char *name, struct target_file **file, struct argument *variable);
/* The names in one file that are near to a missing one. */
const struct near_matches *variables_near(struct finder *finder, struct target_file *file, const char *name);

/* Makes a fetch that begins at a variable of `target` work at any hit, and in a sample. */
int variable_base_on_file(struct sites *sites, struct target_file *target, struct pk_fetch *fetch);
