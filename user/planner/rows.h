/* The schema's probes, which are the rows of the results, and the marks of those that will not see every call. */
#pragma once

#include "probe/sites.h"

struct rows {
	struct sites *sites;
	struct hashmap by_name;
	string_list skipped_names;  /* of the rows that a skipped point would have been counted in */
	string_list steering_names; /* of the gates, ends, marks and phases that have been warned of */
};

/* The number of the row, which is added if it is new. */
uint32_t row_named(struct rows *rows, const char *name);

/* Marks the row if the point, which is traced into it, misses calls. */
void row_note_point(struct rows *rows, uint32_t row, const struct point *point);
/* For a point that was skipped, and would have been counted in the row of that name. */
void row_note_skip(struct rows *rows, const char *name);
/* Warns of the points that miss calls, which one probe of the command line has matched, and of rows with skips. */
void rows_report(struct rows *rows, const point_list *missing, const struct probe_spec *probe);

/* The same for the gates, marks and phases that have been planned, and for one --end. */
void rows_check_steering(struct rows *rows);
void rows_check_end(struct rows *rows, const struct point *end);
