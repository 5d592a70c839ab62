/* From a recorded row to a report's: the rows that -f lets through, with the keys of --by. */
#pragma once

#include "report/key_filter.h"
#include "report/totals.h"
#include "store/recording/layout.h"

/* How much a format shows of the stacks that a profile has unasked. */
enum stack_detail {
	STACKS_NONE,
	STACKS_TOP_FUNCTIONS,
	STACKS_WHOLE,
};

/* Set the first three, and leave the rest zero. */
struct projection {
	const string_list *by; /* empty for all the keys */
	enum stack_detail detail;
	struct key_filter filter;

	struct recording_shape shape; /* of the report */
	uint32_t sources[PROBEKIT_MAX_KEYS];
	bool needs_stacks;
	struct cell cells[PROBEKIT_MAX_KEYS];
	struct stack stack;
	struct frame frames[TELLING_FRAMES];
};

/* Fails for a key that was not recorded. `recorded` must outlast the projection. */
int projection_prepare(struct projection *projection, const struct recording_shape *recorded);
/* Gives the row the report's keys, which last until the next call. */
void projection_apply(struct projection *projection, struct row *row);
