/* From a word that BPF has stored to the value that it stands for. */
#pragma once

#include "plan/schema.h"
#include "report/stacks.h"

/* For a column of any style but text. `stacks` may be NULL where the trace has none. */
struct cell cell_from_word(const struct column *column, uint64_t word, bool is_negative, struct stacks *stacks);

static inline struct cell cell_from_text(const char *text, size_t length, bool is_cut)
{
	return (struct cell){
		.kind = CELL_TEXT, .style = PROBEKIT_TEXT, .text = text, .length = length, .is_cut = is_cut
	};
}
