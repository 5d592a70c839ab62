/* From a word that BPF has stored to the value that it stands for. */
#pragma once

#include "plan/schema.h"
#include "report/model.h"

/* For a column of any style but text. A stack's number alone is unreadable. */
struct cell cell_from_word(const struct column *column, uint64_t word, bool is_negative);

/* NULL stands for a stack that was lost. */
static inline struct cell cell_from_stack(const struct stack *stack)
{
	return (struct cell){ .kind = stack ? CELL_STACK : CELL_UNREADABLE, .style = PROBEKIT_STACK, .stack = stack };
}

static inline struct cell cell_from_text(const char *text, size_t length, bool is_cut)
{
	return (struct cell){
		.kind = CELL_TEXT, .style = PROBEKIT_TEXT, .text = text, .length = length, .is_cut = is_cut
	};
}
