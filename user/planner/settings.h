/* Works out the constants that BPF is loaded with: which stages are in use, and the sizes of keys and records. */
#pragma once

#include "state/text.h"
#include "value/site_values.h"

/* Once all of the first plan's sites have been placed. */
int settings_derive(struct plan *plan, const struct values *values, const struct state_text *state);
