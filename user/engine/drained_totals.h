/* The totals of a trace that records. Its maps are emptied at each reading, so the totals since its start are here. */
#pragma once

#include "plan/plan.h"
#include "store/drain.h"

struct drained_totals {
	const struct plan *plan;
	struct drain drain;
	struct table *all;	/* for the trace's own report; --max-keys bounds it, as it does the kernel's map */
	struct table *untaken;	/* since the last drained_totals_take_change(); NULL if there was no reading */
	struct table *interval; /* since the last interval of -i ended; NULL unless its extremes are wanted */
	bool lacks_keys;
};

void drained_totals_begin(struct drained_totals *totals, const struct plan *plan, struct map_reader *reader,
			  struct pk_control *control);
/* Takes a zeroed one too. */
void drained_totals_free(struct drained_totals *totals);

/* As the operations of a trace source. Both take the hits in `*unwound`, and put an empty table in its place. */
struct table *drained_totals_read(struct drained_totals *totals, struct table **unwound);
struct table *drained_totals_take_change(struct drained_totals *totals, struct table **unwound);
void drained_totals_give_extremes(struct drained_totals *totals, struct table *change);
