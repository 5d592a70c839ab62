/* Which hits can end a span that has a --match key. Each function gives flags for a site: see bpf/stages/span/keys.h.
 */
#pragma once

#include "plan/schema.h"
#include "probe/point.h"

uint32_t reach_of_start(const struct request *request, const struct point *start);
uint32_t reach_of_end(const struct request *request, const struct point *end, const struct column *key);
