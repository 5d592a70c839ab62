/*
 * Adds up a recording's intervals. An hour has millions of rows, so each series is named, filtered and looked up in the
 * table only once. After that a row costs an index into an array, and a few additions.
 */
#pragma once

#include "report/timeline.h"
#include "store/recording/catalog.h"
#include "store/recording/projection.h"
#include "store/recording/segment.h"

struct scan_group;

/* Set the first six, and leave the rest zero. */
struct scan {
	struct database *database;
	const struct recording_shape *shape;
	struct projection *projection;
	struct table *totals;
	struct timeline *timeline; /* may be NULL */
	bool keeps_change;	   /* for scan_take_change() */

	struct summary counters;
	const char *totals_query;
	struct segment segment;
	struct scan_group **groups_of_series; /* by the index in the segment */
	struct hashmap groups;		      /* by their rows in `totals` */
	VEC(struct scan_group *) changed;
	struct arena arena, change_arena;
};

/* Adds one interval, and says whether the trace lost anything in it. */
int scan_interval(struct scan *scan, const struct recorded_interval *interval, bool *has_losses);
/* What was added since the last call, for table_free(). */
struct table *scan_take_change(struct scan *scan);
/* All but `totals` and `timeline`. */
void scan_free(struct scan *scan);
