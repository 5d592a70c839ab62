/* The probes that are added to a function so that its returns and its durations come out right. */
#pragma once

#include "probe/placement.h"

/* For a site at a function's return. */
void pair_return_with_call(struct placement *placement, uint32_t site);
/* For a span's start whose instruction is single-stepped. Gives whether the step could be kept out of the span. */
bool exclude_single_step(struct placement *placement, uint32_t start);
