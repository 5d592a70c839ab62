/* A row of totals, and what all the rows of a table have in common. */
#pragma once

#include "report/histogram.h"

struct measure {
	const char *name; /* as it was typed; NULL if it was not asked for */
	enum probekit_style style;
};

struct table_shape {
	size_t key_count;
	const char *const *key_names;
	struct measure sum, hist;
};

struct row {
	const char *probe;
	bool is_other;		 /* holds all that came after the kernel's map was full */
	const struct cell *keys; /* one for each key name; NULL in the other row, and for a probe with no hits */
	uint64_t count;
	wide_int sum;
	uint64_t sum_unreadable;
	struct histogram hist;
	uint32_t partial; /* of enum probekit_partial; table_sort() gives all the rows of a probe the same */
};

/* False if there were hits, and not one had a value to add. */
static inline bool row_has_sum(const struct row *row)
{
	return !row->count || row->sum_unreadable < row->count;
}
