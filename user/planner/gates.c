#include "planner/gates.h"

#include "base/error.h"

int gate_within(struct gates *gates, const struct point *point)
{
	struct point side = *point;

	if (!point->kind->is_function)
		return fail_input_hint("for markers, use --start and --stop", "--within takes a function, not %s",
				       point->name);
	if (check_return_of(gates->placement, point, true))
		return -1;
	for (int is_return = 0; is_return <= 1; is_return++) {
		side.is_return = is_return;
		site_for(gates->placement->sites, &side, is_return ? PK_ROLE_WITHIN_LEAVE : PK_ROLE_WITHIN_ENTER, 0);
		/* The root of a graph is one of its calls. */
		if (!gates->placement->finder->request->graphs)
			point_set_add(&gates->points, &side, 0);
	}
	return 0;
}

static int gate_switch(struct gates *gates, const struct point *point, enum pk_role role)
{
	site_for(gates->placement->sites, point, role, 0);
	point_set_add(&gates->points, point, 0);
	return point->is_return ? check_return_of(gates->placement, point, true) : 0;
}

/* The use's number is its role. */
static int apply(struct use *use, point_list *points)
{
	struct gates *gates = use->owner;
	bool is_within = use->number == PK_ROLE_WITHIN_ENTER;

	vec_each(point, points) {
		if (check_point(point))
			return -1;
		if (is_within ? gate_within(gates, point) : gate_switch(gates, point, use->number))
			return -1;
	}
	return 0;
}

static void add_uses(struct gates *gates, use_list *uses, const probe_list *probes, enum pk_role role)
{
	vec_each(probe, probes)
		use_list_add(gates->placement->finder->arena, uses,
			     (struct use){ USE_GATE, *probe, apply, gates, .number = role });
}

void gates_add_uses(struct gates *gates, use_list *uses)
{
	const struct request *request = gates->placement->finder->request;

	add_uses(gates, uses, &request->starts, PK_ROLE_GATE_START);
	add_uses(gates, uses, &request->stops, PK_ROLE_GATE_STOP);
	add_uses(gates, uses, &request->withins, PK_ROLE_WITHIN_ENTER);
}
