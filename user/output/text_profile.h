/* stateprof's report: a table of states, and then where each spends its samples. */
#pragma once

#include "output/format.h"

void text_write_profile(struct output *output, const struct profile *profile, const struct period *period);
