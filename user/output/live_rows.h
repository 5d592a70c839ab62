/* What --live shows of the totals at one moment. It owns all its text, so it stays as it is while the view is paused.
 */
#pragma once

#include "report/profile.h"

#define LIVE_MAX_COLUMNS 7

struct live_row {
	const char *name; /* its keys, which also tell it from the others */
	const char *texts[LIVE_MAX_COLUMNS];
	double amounts[LIVE_MAX_COLUMNS];
	string_list details; /* its functions, or its stack */
};

struct live_rows {
	const char *heading;
	const char *titles[LIVE_MAX_COLUMNS];
	size_t column_count;
	VEC(struct live_row) rows;
	struct arena arena;
};

/* `profile` has the totals, and is no profile if it has no event. `change` is what the last `change_ns` added. */
void live_rows_build(const struct profile *profile, const struct table *change, uint64_t change_ns,
		     struct live_rows *result);
/* Largest first. */
void live_rows_sort(struct live_rows *rows, size_t column);
void live_rows_free(struct live_rows *rows);
