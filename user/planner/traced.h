/* The probes whose hits are the trace's events, alone or as spans. */
#pragma once

#include "planner/gates.h"
#include "planner/rows.h"
#include "value/site_values.h"

struct traced {
	const struct request *request;
	struct finder *finder;
	struct sites *sites;
	struct placement *placement;
	struct values *values;
	struct gates *gates;

	struct rows rows;
	struct point_set starts, ends; /* tagged with their row, and with their pair */
	const char *first_skip;	       /* the error, should every probe be skipped */
};

void traced_add_uses(struct traced *traced, const probe_list *probes, use_list *uses);
/* A profile's samples and waits take the place of probes. */
int traced_plan_profile(struct traced *traced);
/* Whether the results depend on how long spans take, as a count of outstanding bytes does not. */
bool traced_uses_durations(const struct traced *traced);
void traced_free(struct traced *traced);
