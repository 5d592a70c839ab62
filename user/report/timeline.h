/* Totals over time, in steps, for a format that draws them. Each row is stored once, and the steps refer to it. */
#pragma once

#include "report/intervals.h"

/* Beyond this many, the steps are merged into longer ones. */
#define TIMELINE_MAX_STEPS 1000

struct timeline_entry {
	uint32_t row; /* an index into the timeline's `rows`; a step has each at most once */
	uint64_t count;
	wide_int sum;
};

/* A stretch of time in which nothing was traced has no step. */
struct timeline_step {
	uint64_t start_ns, end_ns; /* Unix time */
	uint64_t covered_ns;	   /* how much of that was traced: divide by this for a rate */
	struct timeline_entry *entries;
	size_t count, capacity;
};

struct timeline {
	uint64_t step_ns; /* steps begin near its multiples; the first and the last may be shorter */
	VEC(struct timeline_step) steps;
	/* Use only their probe, is_other and keys, which have the shape of the totals. Two may look the same. */
	VEC(const struct row *) rows;

	bool has_fixed_step;
	VEC(size_t) last_places; /* where each row was last put among a step's entries */
	struct hashmap numbers;
	struct table *own_rows;
	struct arena arena;
};

/* With a `step_ns` of 0, steps are a second long until there are too many. */
struct timeline *timeline_new(uint64_t step_ns);
/* Takes NULL too. */
void timeline_free(struct timeline *timeline);

/* Adds what changed in a period, which is in Unix time. */
void timeline_add_table(struct timeline *timeline, const struct table *change, const struct period *period);
/* Gives those rows' frames the names that came only at the end. Nothing may be added afterwards. */
void timeline_name_late_frames(struct timeline *timeline, struct trace_source *source);

/* The same as timeline_add_table(), piece by piece, for a caller that keeps the rows for the timeline's life. */
uint32_t timeline_number_row(struct timeline *timeline, const struct row *row);
void timeline_begin_period(struct timeline *timeline, const struct period *period);
void timeline_add_entry(struct timeline *timeline, const struct timeline_entry *entry);
/* Makes the steps long enough for this much traced time, which saves merging them later. */
void timeline_expect(struct timeline *timeline, uint64_t length_ns);
