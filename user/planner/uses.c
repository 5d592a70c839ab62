/* The probes that steer a trace without being its events: gates, marks and phases. */
#include <sys/param.h>

#include "base/error.h"
#include "base/log.h"
#include "planner/planner.h"

static void add_uses(struct planner *planner, enum use_kind kind, const probe_list *probes)
{
	vec_each(probe, probes)
		vec_push(planner->arena, &planner->uses, (struct use){ .kind = kind, .probe = *probe });
}

static int add_state_uses(struct planner *planner)
{
	const struct request *request = planner->request;
	uint32_t marks = 0;

	vec_each(source, &request->state_sources)
		if (source->kind == STATE_MARK)
			vec_push(planner->arena, &planner->uses,
				 (struct use){ USE_MARK, source->mark.probe, marks++, .value = &source->mark.value });
	vec_each(phase, &request->phases) {
		uint32_t number = phase_named(planner, phase->name);

		vec_push(planner->arena, &planner->uses,
			 (struct use){ USE_PHASE_START, phase->start, .number = number });
		vec_push(planner->arena, &planner->uses, (struct use){ USE_PHASE_END, phase->end, .number = number });
	}
	vec_each(provider, &request->phase_providers) {
		struct use use = { .kind = USE_PROVIDER_PHASES };

		if (probe_parse(arena_printf(planner->arena, "usdt:%s:*", *provider), BARE_IS_ERROR, planner->arena,
				&use.probe))
			return -1;
		vec_push(planner->arena, &planner->uses, use);
	}
	return 0;
}

int uses_collect(struct planner *planner)
{
	const struct request *request = planner->request;
	probe_list traced = request->probes;

	add_uses(planner, USE_START, &request->starts);
	add_uses(planner, USE_STOP, &request->stops);
	add_uses(planner, USE_WITHIN, &request->withins);
	if (planner->plan->parts.count && add_state_uses(planner))
		return -1;
	if (!traced.count && !request->sampled) {
		filter_selected_functions(planner, &traced);
		if (!traced.count)
			return fail_input_hint("name one, or see the examples in --help", "no probe to trace");
	}
	add_uses(planner, USE_TRACE, &traced);
	/* The root of a graph is one of its calls. */
	if (request->graphs)
		add_uses(planner, USE_TRACE, &request->withins);
	add_uses(planner, USE_END, &request->ends);
	return 0;
}

static int check_return(struct planner *planner, const struct point *point)
{
	return point->kind == POINT_USER_FUNCTION && point->is_return && !plan_steering_return(planner, point) ? -1 : 0;
}

int gate_within(struct planner *planner, const struct point *point)
{
	struct point side = *point;

	if (point->kind == POINT_MARKER)
		return fail_input_hint("for markers, use --start and --stop", "--within takes a function, not %s",
				       point->name);
	if (point->kind == POINT_USER_FUNCTION && !plan_steering_return(planner, point))
		return -1;
	for (int is_return = 0; is_return <= 1; is_return++) {
		side.is_return = is_return;
		site_for(planner, &side, is_return ? PK_ROLE_WITHIN_LEAVE : PK_ROLE_WITHIN_ENTER, 0);
		if (!planner->request->graphs)
			point_set_has(&planner->gate_points, &side, 0, true);
	}
	return 0;
}

static int set_mark(struct planner *planner, const struct use *use, struct point *point)
{
	struct column column;

	/* `retval@uprobe:f` can only mean the return. */
	point->is_return |= use->value->source == VALUE_RETVAL && point->kind != POINT_MARKER;
	if (check_return(planner, point))
		return -1;
	uint32_t site = site_for(planner, point, PK_ROLE_MARK, PK_ROLE_MARK);
	int64_t fetch = add_lone_fetch(planner, site, point, use->value, MAX_STRING_LENGTH, &column);

	if (fetch < 0)
		return -1;
	planner->plan->sites.items[site].mark = (uint8_t)use->number;
	planner->plan->sites.items[site].mark_value = (uint32_t)fetch;
	planner->mark_text_lengths[use->number] =
		MAX(planner->mark_text_lengths[use->number], planner->plan->fetches.items[fetch].max_length);
	if (use->was_found)
		return 0;
	return add_labels(planner, planner->mark_label_sets[use->number], &column.labels,
			  &planner->plan->fetches.items[fetch]);
}

static void bound_phase(struct planner *planner, const struct point *point, uint32_t phase, bool is_end)
{
	enum pk_role role = is_end ? PK_ROLE_PHASE_END : PK_ROLE_PHASE_START;

	if (point_set_has(&planner->phase_points, point, phase * 2 + is_end, true))
		return;
	uint32_t number = site_for(planner, point, role, role);
	struct pk_site *site = &planner->plan->sites.items[number];

	*(is_end ? &site->ended_phase : &site->started_phase) = phase;
}

static void pair_phase(struct planner *planner, const struct point *start)
{
	point_list ends = { 0 };
	const char *name = find_end_markers(planner, start, &ends);

	if (!name)
		return;
	uint32_t phase = phase_named(planner, name);

	bound_phase(planner, start, phase, false);
	vec_each(end, &ends)
		bound_phase(planner, end, phase, true);
}

static int apply_to_point(struct planner *planner, const struct use *use, struct point *point)
{
	if (point->function && point->function->skip_reason && point->function->syscall_number == NOT_A_SYSCALL)
		return fail_input_hint("choose another function", "cannot trace %s: %s", point->name,
				       point->function->skip_reason);
	if (point->is_go && (use->kind == USE_WITHIN || ((use->kind == USE_START || use->kind == USE_STOP) &&
							 planner->request->gate_reach == PK_GATE_THREAD)))
		log_warning("gates follow threads, not goroutines: where a goroutine blocks or is moved, hits can fall "
			    "on the wrong side of the gate");
	switch (use->kind) {
	case USE_START:
	case USE_STOP:
		site_for(planner, point, use->kind == USE_START ? PK_ROLE_GATE_START : PK_ROLE_GATE_STOP, 0);
		point_set_has(&planner->gate_points, point, 0, true);
		return check_return(planner, point);
	case USE_WITHIN:
		return gate_within(planner, point);
	case USE_MARK:
		return set_mark(planner, use, point);
	case USE_PHASE_START:
		bound_phase(planner, point, use->number, false);
		return check_return(planner, point);
	case USE_PHASE_END:
		bound_phase(planner, point, use->number, true);
		return check_return(planner, point);
	case USE_PROVIDER_PHASES:
		pair_phase(planner, point);
		return 0;
	default:
		if (point->kind == POINT_USER_FUNCTION && point->is_return && !plan_return(planner, point))
			return -1;
		return end_spans_at(planner, point, 0, false);
	}
}

int use_apply(struct planner *planner, struct use *use, point_list *points)
{
	size_t phases_before = planner->phase_points.count;

	if (use->kind == USE_TRACE) {
		use->was_found |= points->count > 0;
		return trace_points(planner, use, points);
	}
	vec_each(point, points) {
		if (apply_to_point(planner, use, point))
			return -1;
		use->was_found = true;
	}
	if (use->kind == USE_PROVIDER_PHASES && points->count && planner->phase_points.count == phases_before &&
	    !planner->is_running)
		return fail_input_hint("name them with --phase NAME=START,END",
				       "provider %s has no pair of markers X__start and X__done or X__end",
				       use->probe.provider);
	return 0;
}
