/* A recording as a source of results. It is read as it stood when it was opened, even while it is being written. */
#pragma once

#include "store/recording/scan.h"

/* What a report wants of it. All that this points to must outlast the source. */
struct recording_query {
	struct time_range range;
	string_list by;
	const struct filter *filter; /* may be NULL */
	const char *filter_text;
	enum stack_detail detail;
	uint64_t step_ns;	   /* for recording_next_step() */
	struct timeline *timeline; /* to be filled, or NULL. It lasts only as long as the table of totals. */
};

typedef VEC(struct time_range) time_range_list;

struct recording_source {
	struct trace_source base;
	struct catalog catalog;

	/* Of the range, from recording_select() on. */
	VEC(const struct recorded_interval *) intervals;
	VEC(const struct recorded_run *) runs;
	struct time_range time; /* from its first start to its last end */
	uint64_t covered_ns;
	time_range_list gaps;
	time_range_list lossy; /* the stretches with losses, as far as it has been read */

	struct database database;
	struct recording_query query;
	struct projection projection;
	struct schema schema;
	string_list changed_files;
	struct scan scan;
	size_t read_count;
	uint64_t step_count;
	struct arena arena;
};

/* Close it even if this fails. */
int recording_open(struct recording_source *recording, const char *path);
void recording_close(struct recording_source *recording);
/* Call it once, before any operation of the source. The range may turn out to be empty. */
int recording_select(struct recording_source *recording, const struct recording_query *query);

/* These walk the range. Steps begin at multiples of their length, from the range's start if that was given. */
bool recording_has_next_step(const struct recording_source *recording);
/* What was added in the next step that has any seconds, for table_free(). NULL, with an error. */
struct table *recording_next_step(struct recording_source *recording, struct period *period);
