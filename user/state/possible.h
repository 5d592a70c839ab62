/* Whether the state can ever be a text that a pattern of the filter matches. */
#pragma once

#include "plan/plan.h"

enum state_texts {
	STATE_NAMES_ONLY, /* made of labels, phases, `none` and `unknown` */
	STATE_ANY_TEXT,	  /* also of numbers that have no name, and of strings that the program chooses */
};

bool state_can_match(const struct plan *plan, const struct pk_test *test, enum state_texts texts);
/* Whether the part can be any text at all, as far as is known before the trace. */
bool state_part_is_free_text(const struct plan *plan, const struct pk_part *part);
