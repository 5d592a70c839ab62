/* A place where a probe fires, and what can be read there. Its kind (probe/kind.h) knows the rest. */
#pragma once

#include "binary/elf/markers.h"
#include "probe/finder.h"
#include "sys/kernel/tracepoints.h"

struct probe_kind;
struct source_place;
struct watched_word;

struct point {
	const struct probe_kind *kind;
	bool is_return;
	const char *name; /* "provider:name" or the function's, before any renaming */

	struct target_file *file;
	const struct marker_site *marker;
	uint64_t entry, address; /* of a user function, and of the probe; they differ after +OFFSET */
	uint64_t thunk_of;	 /* the entry of the function, if this is a C++ thunk that holds a copy of it; else 0 */
	bool is_clone, is_go;
	/* Why a row for this function lacks some of its calls, to follow its name in a message; or NULL. */
	const char *missed_calls;
	uint32_t inlined_copies;
	bool shares_code;  /* with another function, so the row has too many calls; `missed_calls` says so */
	bool may_be_moved; /* by the optimiser, so the row may have too many or too few; likewise */
	const struct source_place *source; /* of a line or an inlined copy; else NULL */
	uint32_t occurrence;		   /* tells apart those of one row that start at one instruction */

	const struct kernel_function *function;
	const struct tracepoint *tracepoint;
	const struct watched_word *word;

	/* Filled at the first call of point_arguments(). */
	bool was_described, is_declared;
	argument_list arguments;
	uint32_t local_count; /* the last of those are local variables, which have no number */
};

typedef VEC(struct point) point_list;
