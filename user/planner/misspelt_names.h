/* A misspelt name in a filter makes a count of 0 that looks like a result. These say so, and what was likely meant. */
#pragma once

#include "probe/sites.h"
#include "value/filter_table.h"

/* Once, before the trace: for each comparison of `state` or `ip` that no possible value can match. */
void warn_of_impossible_names(const struct filter_table *filter, const struct sites *sites);
/*
 * After it: for each comparison of `state` that could not be judged before, as the program chooses the text, and that
 * was made but never matched. `unmatched` has a bit for each such row of the filter.
 */
void warn_of_unseen_states(const struct filter_table *filter, uint64_t unmatched);
