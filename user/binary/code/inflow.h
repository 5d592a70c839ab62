/* The ways into a function other than through its entry. */
#pragma once

#include "binary/code/body.h"

struct inflow {
	struct binary *file;
	uint64_t entry;
	uint64_t first_target; /* the lowest address after the entry that something may jump to */
	bool entry_is_target;
};

/* From the function itself, and from its cold parts. */
struct inflow code_inflow(struct binary *file, const struct body *body, struct arena *scratch);
/* Whether other code nearby may jump past the entry, to `last` at most. */
bool code_is_entered_from_nearby(struct binary *file, uint64_t entry, uint64_t last, struct arena *scratch);
/* Whether nearby assembly jumps into the middle of the function, and so shares its returns. */
bool code_is_entered_past_entry(struct binary *file, uint64_t entry);
