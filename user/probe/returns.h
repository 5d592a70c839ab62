/* How a user function's return can be seen without harm. */
#pragma once

#include "probe/point.h"
#include "probe/return_hazards.h"
#include "probe/tail_calls.h"

struct return_plan {
	bool uses_instructions;
	struct return_instructions instructions;
	const char *risk; /* why they could not be used, if the kernel's probe is not shown to be safe either */
};

/* What has been worked out so far. A zeroed one, with `finder` set, is ready. */
struct returns {
	struct finder *finder;
	struct hashmap plans_by_function;
	struct hazard_cache hazards;
};

void returns_free(struct returns *returns);

/* NULL, with an error, if there is no way. */
const struct return_plan *plan_return(struct returns *returns, const struct point *point);
/*
 * For a gate, a mark or a phase. A library's probes can miss a new process's first hits, which would leave the gate or
 * the state wrong with no counter to show it, so these keep to the function's own file.
 */
const struct return_plan *plan_steering_return(struct returns *returns, const struct point *point);
