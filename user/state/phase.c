#include "state/phase.h"

#include "base/error.h"
#include "base/text.h"

struct phases {
	struct state_context *context;
	uint32_t label_set;
	string_list names; /* in the order of their numbers, which start at 1 */
};

static uint32_t phase_named(struct phases *phases, const char *name)
{
	struct state_text *text = &phases->context->text;
	uint32_t number = (uint32_t)phases->names.count + 1;

	vec_each(known, &phases->names)
		if (text_equals(*known, name))
			return (uint32_t)(known - phases->names.items) + 1;
	vec_push(text->arena, &phases->names, name);
	vec_push(text->arena, &text->plan->labels,
		 (struct plan_label){ { phases->label_set, number },
				      arena_strndup(text->arena, name, PK_LABEL_SIZE - 1) });
	return number;
}

static uint32_t *phase_of(struct pk_site *site, enum pk_role role)
{
	return role == PK_ROLE_PHASE_END ? &site->ended_phase : &site->started_phase;
}

/* Two probes of the command line may lead to one point, which must still bound the phase only once. */
static void bound_phase(struct sites *sites, const struct point *point, uint32_t phase, enum pk_role role)
{
	each_site_at(number, sites, point, point->is_return)
		if ((site_numbered(sites, number)->roles & role) &&
		    *phase_of(site_numbered(sites, number), role) == phase)
			return;
	uint32_t number = site_for(sites, point, role, role);

	*phase_of(site_numbered(sites, number), role) = phase;
}

static int bound_at_points(struct use *use, point_list *points, enum pk_role role)
{
	const struct state_context *context = ((struct phases *)use->owner)->context;

	vec_each(point, points) {
		if (check_point(point) || (point->is_return && check_return_of(context->placement, point, true)))
			return -1;
		bound_phase(context->sites, point, use->number, role);
	}
	return 0;
}

static int apply_start(struct use *use, point_list *points)
{
	return bound_at_points(use, points, PK_ROLE_PHASE_START);
}

static int apply_end(struct use *use, point_list *points)
{
	return bound_at_points(use, points, PK_ROLE_PHASE_END);
}

/* Each of a provider's markers that has an end starts a phase. */
static int apply_provider(struct use *use, point_list *points)
{
	struct phases *phases = use->owner;
	const struct state_context *context = phases->context;
	bool is_late = context->text.plan->is_complete, has_pair = false;

	vec_each(start, points) {
		point_list ends = { 0 };
		const char *name = start->kind->find_ends(context->finder, start, !is_late, &ends);

		if (!name)
			continue;
		uint32_t phase = phase_named(phases, name);

		has_pair = true;
		bound_phase(context->sites, start, phase, PK_ROLE_PHASE_START);
		vec_each(end, &ends)
			bound_phase(context->sites, end, phase, PK_ROLE_PHASE_END);
	}
	if (points->count && !has_pair && !is_late)
		return fail_input_hint("name them with --phase NAME=START,END",
				       "provider %s has no pair of markers X__start and X__done or X__end",
				       use->probe.provider);
	return 0;
}

int plan_phases(struct state_context *context, const struct state_source *source __attribute__((unused)))
{
	const struct request *request = context->finder->request;
	struct arena *arena = context->finder->arena;
	struct phases *phases = arena_new(arena, struct phases);

	*phases = (struct phases){ context, .label_set = add_part(&context->text, PK_PART_PHASE, '/')->label_set };
	vec_each(phase, &request->phases) {
		uint32_t number = phase_named(phases, phase->name);

		use_list_add(arena, context->uses,
			     (struct use){ USE_PHASE, phase->start, apply_start, phases, .number = number });
		use_list_add(arena, context->uses,
			     (struct use){ USE_PHASE, phase->end, apply_end, phases, .number = number });
	}
	vec_each(provider, &request->phase_providers) {
		struct use use = { USE_PHASE, .apply = apply_provider, .owner = phases };

		if (probe_parse(arena_printf(arena, "usdt:%s:*", *provider), BARE_IS_ERROR, arena, &use.probe))
			return -1;
		use_list_add(arena, context->uses, use);
	}
	return 0;
}
