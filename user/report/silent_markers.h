/* Explains a count of 0 where the program fires the marker only with some option, as HotSpot does. */
#pragma once

#include "report/events.h"
#include "report/totals.h"

/* For the end of a trace. */
void explain_silent_markers(const struct event_decoder *decoder, const struct totals_source *totals);
/* The same for totals that have been read, and not yet cut by --top. */
void explain_silent_rows(const struct schema *schema, const struct table *totals);
