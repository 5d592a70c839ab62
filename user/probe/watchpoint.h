/* A probe at each store to a variable. planner/watchpoints.c works out where the variable is, before it is sought here.
 */
#pragma once

#include "probe/kind.h"

struct watched_word {
	const char *text; /* as typed */
	struct type *type;
	struct target_file *file; /* of the variable that it is reached from; NULL for a bare address */
	uint32_t cell;		  /* in the settings */
	bool is_for_each_thread;
	struct watched_word *next;
};

/* NULL if there is none. */
const struct watched_word *watched_word_named(const struct finder *finder, const char *text);

extern const struct probe_kind watchpoint_kind;
