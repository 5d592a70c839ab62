/* What a program's files say of the danger of a kernel return probe in it. */
#pragma once

#include "probe/finder.h"

struct return_hazards {
	/* It is known to unwind or to switch stacks. False does not prove that it never does. */
	bool walks_stacks;
	/* No signal handler can run in it, so nothing comes between a leaf's entry and its return. */
	bool is_never_interrupted;
};

struct hazard_cache {
	struct hashmap by_file;
};

/* Of the processes that run the file's code. */
const struct return_hazards *return_hazards_of(struct hazard_cache *cache, struct finder *finder,
					       const struct target_file *file);
