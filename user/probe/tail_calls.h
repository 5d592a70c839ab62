/* Every instruction at which a call of a function can return, through its tail calls to other files too. */
#pragma once

#include "binary/code/code.h"
#include "planner/planner.h"

/*
 * Fills in the instructions of `plan`. Gives NULL if every call that returns does so at one of them, and else why not.
 * `exits` are the function's own.
 */
const char *collect_returns(struct planner *planner, struct target_file *file, const struct exits *exits,
			    struct return_plan *plan);
