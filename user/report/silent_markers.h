/* Explains a count of 0 where the program fires the marker only with some option, as HotSpot does. */
#pragma once

#include "plan/schema.h"
#include "report/table.h"

/* Whether there can be anything to explain. */
bool has_markers_that_need_options(const struct schema *schema);
/* `totals` has not been cut by --top, and is NULL for a trace that has only events. */
void explain_silent_markers(const struct summary *summary, const struct table *totals);
