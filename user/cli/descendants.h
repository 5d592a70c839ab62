/* The processes that outlive the target, as a daemon outlives the command that started it. */
#pragma once

#include "engine/engine.h"

/* Set the first two, and `watched` to -1. */
struct descendants {
	const struct request *request;
	const struct engine *engine;
	int watched; /* the pidfd of one that was running at the last look */
};

/* Whether any still runs. If so, ask again once `watched` is readable; or now and then, if that is -1. */
bool descendants_remain(struct descendants *descendants);
void descendants_warn_if_any_remain(const struct descendants *descendants);
void descendants_close(struct descendants *descendants);
