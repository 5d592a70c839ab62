/* Decodes the events that BPF sends. */
#pragma once

#include "plan/plan.h"
#include "records.h"
#include "report/cells.h"
#include "report/table.h"

/* More than marker_needed_option() knows. */
#define MAX_OPTIONS_SEEN 8

/* Set `plan` and `stacks`, and leave the rest zero. */
struct event_decoder {
	const struct plan *plan;
	struct stacks *stacks;
	uint64_t stacks_lost;
	const char *options_seen[MAX_OPTIONS_SEEN]; /* the `needed_option` of each probe that has had an event */

	struct event event;
	struct cell cells[PK_MAX_SLOTS];
	char comm[PK_COMM_SIZE + 1];
};

/* The result lasts until the next call, and no longer than `record`. */
const struct event *event_decode(struct event_decoder *decoder, const struct pk_event *record);
/* For an event whose key has a stack that BPF could not walk. Keeps the table to the plan's limit on rows. */
void event_add_to_totals(struct event_decoder *decoder, const struct pk_event *record, struct table *table);
/* Whether an event has come from a marker that needs this option. */
bool event_decoder_has_seen_option(const struct event_decoder *decoder, const char *option);
/* Call it once the event has been used. */
void event_release(struct event_decoder *decoder, const struct pk_event *record);
