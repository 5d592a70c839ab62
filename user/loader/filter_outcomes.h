/* What bpf/filter.h has noted about the filter's comparisons of the state. */
#pragma once

#include "engine/engine.h"

/* A bit for each row of the filter that was tested, and never matched. */
uint64_t engine_unmatched_states(const struct engine *engine);
