/* Warns, while planning, of the functions whose probes will not see every call, and marks their rows. */
#pragma once

#include "planner/planner.h"

/* What one probe of the command line has matched. Start with a zeroed one. */
struct missed_calls {
	VEC(const struct point *) points;
};

/* For each point that is traced into the row `probe`. The point must last until missed_calls_report(). */
void missed_calls_note(struct planner *planner, struct missed_calls *missed, const struct point *point, uint32_t probe);
/* For a point that was skipped, and would have been counted in the row of that name. */
void missed_calls_note_skip(struct planner *planner, const char *row_name);
void missed_calls_report(struct planner *planner, const struct missed_calls *missed, const struct use *use);

/* The same for the gates, marks and phases that have been planned, and for one --end. */
void missed_calls_check_steering(struct planner *planner);
void missed_calls_check_end(struct planner *planner, const struct point *end);
