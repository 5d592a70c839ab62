/* Turns the records that BPF sends into events, or into hits of a table, as the schema says. */
#pragma once

#include "records.h"
#include "store/map_reader.h"

/* More than marker_needed_option() knows. */
#define MAX_OPTIONS_SEEN 8

/* Set `schema` and `maps`, and leave the rest zero. */
struct decoder {
	const struct schema *schema;
	const struct map_reader *maps; /* for the stacks */
	uint64_t stacks_lost;
	const char *options_seen[MAX_OPTIONS_SEEN]; /* the `needed_option` of each probe that has had an event */
	size_t options_seen_count;

	struct event event;
	struct arena texts; /* of the cells that are not in the record as they are shown */
	struct cell cells[PK_MAX_SLOTS];
	char comm[PK_COMM_SIZE + 1];
};

/* The result lasts until the next call, and no longer than `record`. */
const struct event *decoder_event(struct decoder *decoder, const struct pk_event *record);
/* For a hit whose key has a stack that BPF could not walk. Keeps the table to the schema's limit on rows. */
void decoder_add_to_totals(struct decoder *decoder, const struct pk_event *record, struct table *table);
/* Call it once the record has been used. */
void decoder_release(struct decoder *decoder, const struct pk_event *record);
/* Unwinds a copied stack now, for the later record that has its number. */
void decoder_take_snapshot(struct decoder *decoder, const void *record, size_t size);
