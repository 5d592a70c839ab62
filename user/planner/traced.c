/* The probes whose hits are the trace's events, alone or as spans. */
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/match.h"
#include "base/text.h"
#include "lang/provider_advice.h"
#include "planner/missed_calls.h"

#define EVENT_ROLES (PK_ROLE_EVENT | PK_ROLE_SPAN_START)
#define MAX_LISTED_SKIPS 20

/* Tags of planner->traced_points. */
#define AS_START(probe) ((probe)*2)
#define AS_END(pair) ((pair)*2 + 1)

const char *find_end_markers(struct planner *planner, const struct point *start, point_list *ends)
{
	string_list names = { 0 };
	const char *shared_name = marker_end_names(start->marker->name, planner->arena, &names);
	const file_list *others = &planner->finder->targets.in_scope;

	vec_each(name, &names) {
		struct probe_spec end = { .kind = PROBE_MARKER, .provider = start->marker->provider, .name = *name };

		find_markers_in(planner->finder, &end, start->file, ends);
		/* The probes of a file are fixed once it has been attached to. */
		for (size_t i = 0; !ends->count && !planner->is_running && i < others->count; i++)
			find_markers_in(planner->finder, &end, others->items[i], ends);
	}
	return ends->count ? shared_name : NULL;
}

static int plan_match(struct planner *planner, uint32_t number, struct point *point, bool is_end)
{
	const value_list *keys = &planner->request->match;
	struct column unused;

	if (!keys->count)
		return 0;
	int64_t fetch = add_lone_fetch(planner, number, point, &keys->items[is_end ? keys->count - 1 : 0],
				       MAX_STRING_LENGTH, &unused);
	struct pk_site *site = &planner->plan->sites.items[number];

	if (fetch < 0)
		return keys->count > 1
			       ? -1
			       : fail_hint("--match is read at both ends; give each its own with --match START,END");
	*(is_end ? &site->end_match : &site->start_match) = (uint32_t)fetch;
	return 0;
}

int end_spans_at(struct planner *planner, struct point *point, uint32_t pair, bool ends_own_call)
{
	if (point_set_has(&planner->traced_points, point, AS_END(pair), true))
		return 0;
	uint32_t number = site_for(planner, point, PK_ROLE_SPAN_END, PK_ROLE_SPAN_END);
	struct pk_site *site = &planner->plan->sites.items[number];

	if (planner->request->ends.count)
		missed_calls_check_end(planner, point);
	site->ended_pair = pair;
	site->flags |= ends_own_call ? PK_SITE_ENDS_OWN_CALL : 0;
	return plan_match(planner, number, point, true) ? -1 : plan_end_values(planner, number, point);
}

/* `end` only tells the types of what the end will read, and may be NULL. */
static int start_at(struct planner *planner, struct point *point, uint32_t probe, enum pk_role role, struct point *end)
{
	uint32_t number = site_for(planner, point, role, EVENT_ROLES);
	struct pk_site *site = &planner->plan->sites.items[number];

	site->probe = probe;
	if (role == PK_ROLE_SPAN_START) {
		site->started_pair = planner->request->ends.count ? 0 : probe;
		if (site->started_pair >= planner->plan->pair_count)
			planner->plan->pair_count = site->started_pair + 1;
		if (plan_match(planner, number, point, false))
			return -1;
	}
	return plan_start_values(planner, number, point, end);
}

/* At a return, the arguments and the time of the call are known only from its entry. */
static bool needs_entry(const struct planner *planner)
{
	vec_each(slot, &planner->slots)
		if (slot->kind == SLOT_VALUE &&
		    (slot->value->source == VALUE_ARGUMENT || slot->value->source == VALUE_NAMED ||
		     slot->value->source == VALUE_DURATION))
			return true;
	return false;
}

static int trace_call(struct planner *planner, const struct point *point, uint32_t probe)
{
	struct point entry = *point, exit = *point;

	entry.is_return = false;
	exit.is_return = true;
	if (planner->request->graphs && !planner->request->withins.count && gate_within(planner, point))
		return -1;
	if (start_at(planner, &entry, probe, PK_ROLE_SPAN_START, &exit))
		return -1;
	return end_spans_at(planner, &exit, probe, !planner->request->match.count);
}

static int trace_marker_span(struct planner *planner, struct point *start, uint32_t probe, point_list *ends)
{
	if (start_at(planner, start, probe, PK_ROLE_SPAN_START, ends->items))
		return -1;
	vec_each(end, ends)
		if (end_spans_at(planner, end, probe, false))
			return -1;
	return 0;
}

static int trace_until_named_end(struct planner *planner, struct point *start, uint32_t probe)
{
	point_list ends = { 0 };

	/* An error here comes again when the end itself is planned. */
	if (request_streams(planner->request) && !planner->is_running)
		(void)find_points(planner->finder, &planner->request->ends.items[0], &ends);
	return start_at(planner, start, probe, PK_ROLE_SPAN_START, ends.items);
}

static bool is_excluded(const struct request *request, const struct point *point)
{
	vec_each(excluded, &request->excluded) {
		if (point->marker ? excluded->kind == PROBE_MARKER &&
					    probe_matches_provider(excluded, point->marker->provider) &&
					    marker_name_matches(excluded->name, point->marker->name)
				  : excluded->name && glob_matches(excluded->name, point->name))
			return true;
	}
	return false;
}

/* How a point is to be traced. */
struct pairing {
	bool is_call;
	point_list end_markers;
};

/* Fails, with the reason, for a point that a glob would skip. */
static int find_pairing(struct planner *planner, const struct point *point, struct pairing *pairing)
{
	const struct request *request = planner->request;
	bool pairs_itself = request->spans && !request->ends.count;

	if (point->function && point->function->skip_reason && point->function->syscall_number == NOT_A_SYSCALL)
		return fail_input_hint("choose another function", "cannot trace %s: %s", point->name,
				       point->function->skip_reason);
	if (point_set_has(&planner->gate_points, point, 0, false))
		return fail_input_hint("trace another probe", "%s is a gate, and gates are not counted", point->name);
	if (point->kind == POINT_MARKER) {
		if (pairs_itself && !find_end_markers(planner, point, &pairing->end_markers))
			return fail_input_hint("name it with --end PROBE",
					       "%s has no end to pair with, as X__start has in X__done or X__end",
					       point->name);
		return 0;
	}
	pairing->is_call = pairs_itself || (point->is_return && !request->ends.count && needs_entry(planner));
	if (point->kind != POINT_USER_FUNCTION || (!pairing->is_call && !point->is_return))
		return 0;
	return plan_return(planner, point) ? 0 : -1;
}

/* A function's entry and its return, traced side by side, must not add up in one row. */
static const char *name_of(const struct planner *planner, const struct use *use, const struct point *point)
{
	if (use->probe.alias)
		return use->probe.alias;
	if (!point->is_return || planner->request->spans)
		return point->name;
	vec_each(other, &planner->request->probes)
		if (!other->is_return && !other->alias && other->kind == use->probe.kind && other->name &&
		    (glob_matches(other->name, point->name) ||
		     (use->probe.name && text_equals(other->name, use->probe.name))))
			return arena_printf(planner->arena, "%s%%return", point->name);
	return point->name;
}

static int trace_point(struct planner *planner, struct point *point, uint32_t probe, struct pairing *pairing)
{
	struct point start = *point;

	if (point->marker && marker_needed_option(point->name))
		planner->plan->schema.probes.items[probe].needed_option = marker_needed_option(point->name);
	start.is_return &= !pairing->is_call;
	if (point_set_has(&planner->traced_points, &start, AS_START(probe), true))
		return 0;
	if (pairing->is_call)
		return trace_call(planner, point, probe);
	if (pairing->end_markers.count)
		return trace_marker_span(planner, point, probe, &pairing->end_markers);
	if (planner->request->ends.count)
		return trace_until_named_end(planner, point, probe);
	return start_at(planner, point, probe, PK_ROLE_EVENT, NULL);
}

/* Markers with no end, and gates, are expected among a glob's matches; a function that is left out is news. */
static void report_skip(const struct point *point, bool is_gate, size_t *skipped)
{
	int length = first_line_length(error_text());

	if (point->marker || is_gate || ++*skipped > MAX_LISTED_SKIPS)
		log_verbose("skipped: %.*s", length, error_text());
	else
		log_warning("skipped: %.*s", length, error_text());
}

int trace_points(struct planner *planner, const struct use *use, point_list *points)
{
	struct missed_calls missed = { 0 };
	size_t skipped = 0;

	vec_each(point, points) {
		struct pairing pairing = { 0 };

		if (is_excluded(planner->request, point))
			continue;
		if (find_pairing(planner, point, &pairing) == 0) {
			uint32_t probe = probe_named(planner, name_of(planner, use, point));

			if (trace_point(planner, point, probe, &pairing))
				return -1;
			missed_calls_note(planner, &missed, point, probe);
			continue;
		}
		bool is_gate = point_set_has(&planner->gate_points, point, 0, false);

		if (!planner->first_skip)
			planner->first_skip = arena_strdup(planner->arena, error_text());
		if (!point->function && !is_gate && !(use->probe.name && glob_has_wildcard(use->probe.name)))
			return -1;
		report_skip(point, is_gate, &skipped);
		/* A row with a name of the user's own is not expected to hold the gates, or markers with no end. */
		if (!use->probe.alias || !(point->marker || is_gate))
			missed_calls_note_skip(planner, name_of(planner, use, point));
	}
	if (skipped > MAX_LISTED_SKIPS && !log_is_verbose())
		log_warning("skipped %zu more functions of %s: -v lists them", skipped - MAX_LISTED_SKIPS,
			    use->probe.text);
	missed_calls_report(planner, &missed, use);
	if (points->count)
		missed_calls_check_steering(planner);
	return 0;
}

int plan_sampling(struct planner *planner)
{
	const struct request *request = planner->request;
	struct plan *plan = planner->plan;
	struct point sample = { .kind = POINT_SAMPLE, .name = request->sampled->name };
	struct point wait = { .kind = POINT_OFF_CPU, .name = OFF_CPU_PROBE };

	plan->schema.profile.event = request->sampled->name;
	plan->schema.profile.is_clock = request->sampled->is_clock;
	plan->schema.profile.has_off_cpu = request->wall;
	plan->schema.profile.sample_ns = request->frequency ? NS_PER_SECOND / request->frequency : 0;
	if (start_at(planner, &sample, probe_named(planner, sample.name), PK_ROLE_EVENT, NULL))
		return -1;
	missed_calls_check_steering(planner);
	plan->settings.sample_site = first_site_at(planner, &sample, false) - 1;
	if (!request->wall)
		return 0;
	if (start_at(planner, &wait, probe_named(planner, wait.name), PK_ROLE_SPAN_START, NULL))
		return -1;
	plan->settings.off_cpu_site = first_site_at(planner, &wait, false) - 1;
	return plan_end_values(planner, plan->settings.off_cpu_site, &wait);
}
