/* The state's text: the parts that BPF joins into it, and the names for their numbers. */
#pragma once

#include "base/set.h"
#include "plan/plan.h"

struct state_text {
	struct arena *arena;
	struct plan *plan;
	label_list file_labels; /* from --labels */
	struct set labelled;
	uint32_t label_set_count;
	uint32_t size; /* at most, without the marks' texts */
	uint32_t mark_count, mark_lengths[PK_MAX_MARKS];
};

/* The part has a set of labels of its own. */
struct pk_part *add_part(struct state_text *text, enum pk_part_kind kind, char joiner);
/* `fetch` is what gives the numbers. */
int add_labels(struct state_text *text, uint32_t set, const label_list *labels, const struct pk_fetch *fetch);
