/* The operands of a fetch: the hit's registers, the words that its entry saved, and an expression's temporaries. */
#pragma once

#include "core/event.h"

/* False if the operand's value is not known. No operand counts as 0. */
static __always_inline bool read_operand(struct scratch *scratch, __u64 operand, __u64 *word)
{
	*word = 0;
	if (operand < PK_REGISTERS) {
		*word = scratch->registers[at_most(operand, PK_REGISTERS - 1)];
		return !settings.cell_count || !has_bit(scratch->missing_registers, operand);
	}
	if (settings.saved_words && operand - PK_SAVED_WORD(0) < PK_MAX_SAVED_WORDS) {
		*word = scratch->arguments.words[at_most(operand - PK_SAVED_WORD(0), PK_MAX_SAVED_WORDS - 1)];
		return has_bit(scratch->arguments.readable, operand - PK_SAVED_WORD(0));
	}
	if (settings.max_steps && operand >= PK_TEMPORARY(0) && operand != PK_NO_OPERAND)
		*word = scratch->steps.temporaries[at_most(operand - PK_TEMPORARY(0), PK_MAX_STEPS - 1)];
	return true;
}
