/* The views of a recording, for plain SQL. Probekit itself never reads them. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* The statements that make them. */
const char *views_definition(const char *const *keys, const bool *is_stack, size_t key_count, bool has_sum,
			     bool has_hist, struct arena *arena);
