/* The probes that open and close the gates: --start, --stop and --within. */
#pragma once

#include "probe/placement.h"
#include "probe/point_set.h"
#include "probe/use.h"

struct gates {
	struct placement *placement;
	struct point_set points; /* these are not counted */
};

void gates_add_uses(struct gates *gates, use_list *uses);
/* Has the function's entry open the gate of --within, and its return close it. */
int gate_within(struct gates *gates, const struct point *point);

static inline bool is_gate(const struct gates *gates, const struct point *point)
{
	return point_set_has(&gates->points, point, 0);
}
