/* Two tables of one shape, row against row. They may cover different lengths of time, so rates are compared. */
#pragma once

#include "report/profile.h"

enum diff_side {
	DIFF_BEFORE,
	DIFF_AFTER,
	DIFF_SIDES,
};

/* What is compared is a row's amount: its sum if the totals have one, and else its count. */
struct diff_row {
	const struct row *like; /* for the probe and the keys */
	struct row sides[DIFF_SIDES];
	double per_second[DIFF_SIDES];
};

/* Set the first four, and leave the rest zero. */
struct diff {
	const struct table *tables[DIFF_SIDES];
	uint64_t elapsed_ns[DIFF_SIDES];
	const struct profile *profile; /* of the second table; NULL for plain totals */
	bool joins_waits;	       /* a profile's time on and off the CPU make one row */

	struct table *keys;	   /* has each row's `like`, in no set order, with the row's first index as its count */
	VEC(struct diff_row) rows; /* the largest change first */
	struct diff_row total;
	size_t omitted_rows;
	struct arena arena;
};

/* Keeps `top` rows, or all for 0. The total is of all. */
void diff_compare(struct diff *diff, size_t top);
void diff_free(struct diff *diff);

static inline wide_int diff_amount(const struct diff *diff, const struct row *row)
{
	return diff->keys->shape.sum.name ? row->sum : row->count;
}

static inline double diff_change(const struct diff_row *row)
{
	return row->per_second[DIFF_AFTER] - row->per_second[DIFF_BEFORE];
}
