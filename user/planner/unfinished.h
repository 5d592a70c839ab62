/* What --unfinished adds to a plan. */
#pragma once

#include "value/site_values.h"

/* Plans the end that stands in for one that never came. Call it after each start; it acts only once. */
int plan_unfinished_end(struct values *values);
