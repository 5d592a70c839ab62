/* Every instruction at which a call of a function can return, through its tail calls to other files too. */
#pragma once

#include "binary/code/exits.h"
#include "probe/finder.h"

struct return_instruction {
	struct target_file *file;
	uint64_t address;
};

struct return_instructions {
	VEC(struct return_instruction) list;
	bool are_shared;    /* some are a tail-called function's, so a hit there may end another call */
	bool leave_file;    /* some are in another file */
	const char *callee; /* the first such function, if it has a name */
};

/* `exits` are the function's own. Gives NULL if every call that returns does so at one of `found`, and else why not. */
const char *collect_returns(struct finder *finder, struct target_file *file, const struct exits *exits,
			    struct return_instructions *found);
