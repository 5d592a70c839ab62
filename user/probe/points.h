/* From a probe as it was typed to the points where it fires, and what can be read there. */
#pragma once

#include "base/location.h"
#include "binary/elf/markers.h"
#include "lang/provider.h"
#include "sys/kernel/kernel_functions.h"
#include "target/targets.h"

enum point_kind {
	POINT_MARKER,
	POINT_USER_FUNCTION,
	POINT_KERNEL_FUNCTION,
	POINT_SAMPLE,
	POINT_OFF_CPU,
};

struct point {
	enum point_kind kind;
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
	bool shares_code; /* with another function, so the row has too many calls; `missed_calls` says so */

	const struct kernel_function *function;

	/* Filled at the first call of point_arguments(). */
	bool was_described, is_declared;
	argument_list arguments;
};

typedef VEC(struct point) point_list;

/* All that probes are looked up in. */
struct finder {
	struct arena *arena;
	const struct request *request;
	struct targets targets;
	struct provider_set providers;
	struct kernel_catalogue *catalogue;
	bool only_lists; /* so `missed_calls`, which takes a search of DWARF, is not wanted */
};

int finder_init(struct finder *finder, const struct request *request, struct arena *arena);
void finder_free(struct finder *finder);

/* Appends the points, or fails with near matches. A marker that may yet be loaded gives none, and no error. */
int find_points(struct finder *finder, const struct probe_spec *probe, point_list *points);

int find_markers(struct finder *finder, const struct probe_spec *probe, point_list *points);
void find_markers_in(struct finder *finder, const struct probe_spec *probe, struct target_file *file,
		     point_list *points);
/* Whether the marker is also sought in the files that are loaded while the trace runs. */
bool marker_may_come_later(const struct request *request, const struct probe_spec *probe);
int find_user_functions(struct finder *finder, const struct probe_spec *probe, point_list *points);

/* Those that were declared, or that a marker has. Without a declaration, a function has none. */
const argument_list *point_arguments(struct finder *finder, struct point *point);
/* Argument N, declared or not. Fails if there is certainly no such argument. */
int point_argument(struct finder *finder, struct point *point, unsigned index, struct argument *argument);
struct argument point_result(struct finder *finder, const struct point *point);
