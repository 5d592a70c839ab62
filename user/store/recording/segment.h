/* One segment of a recording's dictionary, loaded and checked: it turns a series back into a probe and keys. */
#pragma once

#include "report/row.h"
#include "store/recording/layout.h"

struct segment_entry;

struct segment {
	int64_t first_id; /* 0 if none is loaded */
	size_t size;

	const struct recording_shape *shape;
	struct segment_entry *entries;
	struct cell cells[PROBEKIT_MAX_KEYS];
	struct stack stacks[PROBEKIT_MAX_KEYS];
	VEC(struct frame) frames[PROBEKIT_MAX_KEYS];
	struct arena arena;
};

/* Replaces what `segment` held. A zeroed one holds nothing. */
int segment_load(struct segment *segment, struct database *database, const struct recording_shape *shape, int64_t id);
void segment_free(struct segment *segment);

/*
 * Sets the probe, is_other and keys of the series with the id `first_id + index`. They last until the next call.
 * Without `wants_stacks` each stack is unreadable. False if that is no series.
 */
bool segment_series(struct segment *segment, size_t index, bool wants_stacks, struct row *row);
