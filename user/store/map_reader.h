/*
 * Reads the result maps, of a running trace or of a pinned one: totals, counters and stacks.
 * Only map_reader_take_extremes() changes anything in the kernel, so a pin can have any number of readers.
 */
#pragma once

#include "loader/result_maps.h"
#include "plan/schema.h"
#include "symbolize/stack_cache.h"
#include "symbolize/symbolizer.h"

typedef VEC(struct bucket) bucket_list;

/* It owns none of these. */
struct map_reader {
	const struct schema *schema;
	struct result_maps maps;

	/* Without these, each stack is unreadable. */
	struct symbolizer *symbolizer;
	struct stack_cache *stacks;
	bool stacks_have_build_ids;	  /* else they have addresses */
	bool stacks_are_unwound;	  /* by tables, so those have flags */
	struct stack_cache *older_stacks; /* NULL unless stacks are dropped as they age */
};

/* All that has been counted so far, with a row of 0 for each probe that has no hits. NULL, with an error. */
struct table *map_reader_totals(const struct map_reader *reader);
/*
 * The row of one entry of the map of totals. `buckets` are its histogram's, in any order. It points into `key`, `cells`
 * and `arena`. False for a key that the schema does not explain.
 */
bool map_reader_row(const struct map_reader *reader, const void *key, const struct probekit_total *total,
		    const bucket_list *buckets, struct cell *cells, struct row *row, struct arena *arena);
/* Adds one hit to the table, under a key as the map of totals has them. */
void map_reader_add_hit(const struct map_reader *reader, const void *key, const struct cell *sum,
			const struct cell *hist, struct table *table);
/* Gives the rows of one interval's table their exact extremes, and frees the room that those took in the kernel. */
void map_reader_take_extremes(const struct map_reader *reader, uint64_t interval, struct table *change);
/* Sets the schema and the counters that BPF keeps, and zeroes the rest. */
int map_reader_counters(const struct map_reader *reader, struct summary *summary);

/* The value that a word of a key or of an event stands for, in a column of any style but text. */
struct cell map_reader_cell(const struct map_reader *reader, const struct column *column, uint64_t word,
			    bool is_negative);
/* Names the stacks that are new in the kernel's table, so that the symbolizer may forget processes that have gone. */
void map_reader_name_new_stacks(const struct map_reader *reader);
