/* Turns sites into what the plan attaches. Each kind of probe does that for its own. */
#pragma once

#include "base/set.h"
#include "probe/returns.h"
#include "probe/sites.h"

struct placement {
	struct finder *finder;
	struct sites *sites;
	size_t placed_count;
	bool takes_stacks, shows_durations;

	struct returns returns;
	struct set marker_addresses;
	/* For messages that are given once, when all sites have been placed. */
	string_list stepped_spans; /* the probes whose durations hold a single step */
	const char *first_tail_caller, *first_callee;
	size_t tail_callers;
	bool has_told_of_companion;
};

void placement_free(struct placement *placement);

/* Fails if the point cannot be traced at all. */
int check_point(const struct point *point);
/* Fails if the point is in a function whose return cannot be seen. `steers` for a gate, a mark or a phase. */
int check_return_of(struct placement *placement, const struct point *point, bool steers);
/* Places the sites that are new since the last call. */
int place_sites(struct placement *placement);
