/* Writes one segment of the dictionary: each value, frame, stack and series gets a row when it is first seen. */
#pragma once

#include "output/buffer.h"
#include "report/source.h"
#include "store/recording/layout.h"

/* Set the first three, and leave the rest zero. */
struct dictionary {
	struct database *database;
	const struct recording_shape *shape;
	int64_t first_id; /* which is also the segment's */

	int64_t size;
	uint32_t contents; /* the checksum of its rows */
	struct hashmap cells, frames, stacks, series;
	/* A table has one copy of each name, so within it a frame is known by the addresses of its names. */
	struct hashmap frames_of_table;
	const char *series_insertion;
	struct buffer key;
	struct arena arena;
};

/* The id of the series of a row of a table. */
int64_t dictionary_series(struct dictionary *dictionary, const struct row *row);
/* Call it after each table's rows. It writes the segment's own row. */
void dictionary_end_table(struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);

/* Gives the frames with ids from `first_id` on the names that came only at the end, as a JVM's do. */
void dictionary_name_late_frames(struct database *database, int64_t first_id, struct trace_source *source);
