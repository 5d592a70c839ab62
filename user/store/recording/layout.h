/*
 * The tables of a recording. docs/recordings.md describes them.
 *
 * A second's totals are short rows of numbers, which refer to a dictionary of values, frames, stacks and series. The
 * dictionary is written in segments, and each starts afresh. So the writer needs no index and only bounded memory, a
 * reader loads only the segments of its range, and --keep drops a segment with the last second that used it.
 */
#pragma once

#include "plan/schema.h"
#include "store/recording/database.h"

/* What all the runs in one recording have in common. */
struct recording_shape {
	uint32_t key_count;
	const char *keys[PROBEKIT_MAX_KEYS];
	bool is_stack[PROBEKIT_MAX_KEYS];
	struct schema_measure sum, hist;
	struct schema_profile profile; /* but `sample_ns` belongs to a run */
};

/* The fields of a row of `series` that come before its keys: id, probe, is_other. */
#define SERIES_HEAD_FIELDS 3

struct recording_shape recording_shape_of(const struct schema *schema);
/* In the words of a command line. Two shapes with the same text can share a recording. */
const char *recording_shape_text(const struct recording_shape *shape, struct arena *arena);

/* Makes the tables and the views in an empty file. */
int layout_create(struct database *database, const struct recording_shape *shape);
int layout_read_shape(struct database *database, struct recording_shape *shape, struct arena *arena);

/* The columns that depend on the shape, each with a comma before it. */
const char *layout_key_columns(const struct recording_shape *shape, struct arena *arena);
const char *layout_measure_columns(const struct recording_shape *shape, struct arena *arena);
size_t layout_measure_count(const struct recording_shape *shape);
/* A statement that inserts a row of `count` fields. */
const char *layout_insertion(const char *table, size_t count, struct arena *arena);
