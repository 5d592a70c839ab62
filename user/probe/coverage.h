/* Whether the probes on a function's symbols see each of its calls once, and if not, why. */
#pragma once

#include "binary/elf/functions.h"
#include "probe/point.h"

/* A point, by its index in a list, and the match that it was made for. */
struct matched_point {
	size_t index;
	const struct function_match *match;
	bool was_skipped; /* then there is no point */
};

typedef VEC(struct matched_point) matched_point_list;

/* What becomes of the function's inlined copies. */
enum copies {
	COPIES_NOT_ASKED_FOR,
	COPIES_PROBED,
	COPIES_LACK_RETURN, /* --inlined was given, but the probe needs a return */
};

/*
 * Fills in `missed_calls` and `inlined_copies` for the points that one probe found in one file.
 * `is_one_overload` if the probe names one signature, and not every function of a name.
 */
void find_missed_calls(struct binary *file, const matched_point_list *matched, bool is_one_overload, enum copies copies,
		       struct arena *arena, point_list *points);
