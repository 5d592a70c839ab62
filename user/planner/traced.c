#include "planner/traced.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/match.h"
#include "base/text.h"
#include "lang/provider_advice.h"
#include "planner/key_reach.h"
#include "planner/unfinished.h"
#include "probe/entry_arguments.h"
#include "probe/kinds.h"
#include "probe/sample.h"

#define EVENT_ROLES (PK_ROLE_EVENT | PK_ROLE_SPAN_START)
#define MAX_LISTED_SKIPS 20

static int plan_match(struct traced *traced, uint32_t number, struct point *point, bool is_end)
{
	const value_list *keys = &traced->request->match;
	struct column key;

	if (!keys->count)
		return 0;
	int64_t fetch = add_lone_fetch(traced->values, number, point, &keys->items[is_end ? keys->count - 1 : 0], &key);
	struct pk_site *site = site_numbered(traced->sites, number);

	if (fetch < 0)
		return keys->count > 1
			       ? -1
			       : fail_hint("--match is read at both ends; give each its own with --match START,END");
	*(is_end ? &site->end_match : &site->start_match) = (uint32_t)fetch;
	site->flags |= is_end ? reach_of_end(traced->request, point, &key) : reach_of_start(traced->request, point);
	return 0;
}

static int end_spans_at(struct traced *traced, struct point *point, uint32_t pair, bool ends_own_call)
{
	if (!point_set_add(&traced->ends, point, pair))
		return 0;
	uint32_t number = site_for(traced->sites, point, PK_ROLE_SPAN_END, PK_ROLE_SPAN_END);
	struct pk_site *site = site_numbered(traced->sites, number);

	if (traced->request->ends.count)
		rows_check_end(&traced->rows, point);
	site->ended_pair = pair;
	site->flags |= ends_own_call ? PK_SITE_ENDS_OWN_CALL : 0;
	return plan_match(traced, number, point, true) ? -1 : plan_end_values(traced->values, number, point);
}

/* `role` is an event or a span's start. `end` is where that span will end, if that is known. */
static int start_at(struct traced *traced, struct point *point, uint32_t probe, enum pk_role role, struct point *end)
{
	uint32_t number = site_for(traced->sites, point, role, EVENT_ROLES);
	struct pk_site *site = site_numbered(traced->sites, number);

	site->probe = probe;
	if (role == PK_ROLE_SPAN_START) {
		site->started_pair = traced->request->ends.count ? 0 : probe;
		if (site->started_pair >= traced->sites->plan->pair_count)
			traced->sites->plan->pair_count = site->started_pair + 1;
		if (plan_match(traced, number, point, false))
			return -1;
	}
	return plan_start_values(traced->values, number, point, end) ? -1 : plan_unfinished_end(traced->values);
}

/* A return that is traced by itself shows its call as it was made, with the strings and fields that it was given. */
static bool needs_entry(const struct traced *traced, struct point *point)
{
	vec_each(slot, &traced->values->slots->list)
		if (slot->kind == SLOT_VALUE && (value_reads_arguments(traced->finder, point, slot->value) ||
						 value_uses(slot->value, VALUE_DURATION)))
			return true;
	return false;
}

static int trace_call(struct traced *traced, const struct point *point, uint32_t probe)
{
	struct point entry = *point, exit = *point;

	entry.is_return = false;
	exit.is_return = true;
	if (traced->request->graphs && !traced->request->withins.count && gate_within(traced->gates, point))
		return -1;
	if (start_at(traced, &entry, probe, PK_ROLE_SPAN_START, &exit))
		return -1;
	return end_spans_at(traced, &exit, probe, !traced->request->match.count);
}

static int trace_marker_span(struct traced *traced, struct point *start, uint32_t probe, point_list *ends)
{
	if (start_at(traced, start, probe, PK_ROLE_SPAN_START, ends->items))
		return -1;
	vec_each(end, ends)
		if (end_spans_at(traced, end, probe, false))
			return -1;
	return 0;
}

static int trace_until_named_end(struct traced *traced, struct point *start, uint32_t probe)
{
	point_list ends = { 0 };

	/* The end is looked up early, for the types of its values. If that fails, it fails again in its own turn. */
	if (request_streams(traced->request) && !traced->sites->plan->is_complete)
		(void)find_points(traced->finder, &traced->request->ends.items[0], &ends);
	return start_at(traced, start, probe, PK_ROLE_SPAN_START, ends.items);
}

static bool is_excluded(const struct request *request, const struct point *point)
{
	vec_each(excluded, &request->excluded)
		if (point->kind->is_excluded_by(point, excluded))
			return true;
	return false;
}

/* How a point is to be traced. */
struct pairing {
	bool is_call;
	point_list end_markers;
};

/* Fails, with the reason, for a point that a glob would skip. */
static int find_pairing(struct traced *traced, struct point *point, struct pairing *pairing)
{
	const struct request *request = traced->request;
	bool pairs_itself = request->spans && !request->ends.count;

	if (check_point(point))
		return -1;
	if (is_gate(traced->gates, point))
		return fail_input_hint("trace another probe", "%s is a gate, and gates are not counted", point->name);
	if (!point->kind->is_function) {
		/* The probes of a file are fixed once it has been attached to, so a late file has only its own ends. */
		if (pairs_itself && !point->kind->find_ends(traced->finder, point, !traced->sites->plan->is_complete,
							    &pairing->end_markers))
			return fail_input_hint("name it with --end PROBE",
					       "%s has no end to pair with, as X__start has in X__done or X__end",
					       point->name);
		return 0;
	}
	pairing->is_call = pairs_itself || (point->is_return && !request->ends.count && needs_entry(traced, point));
	return pairing->is_call || point->is_return ? check_return_of(traced->placement, point, false) : 0;
}

/* A function's entry and its return, traced side by side, must not add up in one row. */
static const char *name_of(const struct traced *traced, const struct use *use, const struct point *point)
{
	if (use->probe.alias)
		return use->probe.alias;
	if (!point->is_return || traced->request->spans)
		return point->name;
	vec_each(other, &traced->request->probes)
		if (!other->is_return && !other->alias && other->kind == use->probe.kind && other->name &&
		    (glob_matches(other->name, point->name) ||
		     (use->probe.name && text_equals(other->name, use->probe.name))))
			return arena_printf(traced->finder->arena, "%s%%return", point->name);
	return point->name;
}

static int trace_point(struct traced *traced, struct point *point, uint32_t probe, struct pairing *pairing)
{
	struct point start = *point;

	if (point->marker && marker_needed_option(point->name))
		traced->sites->plan->schema.probes.items[probe].needed_option = marker_needed_option(point->name);
	start.is_return &= !pairing->is_call;
	if (!point_set_add(&traced->starts, &start, probe))
		return 0;
	if (pairing->is_call)
		return trace_call(traced, point, probe);
	if (pairing->end_markers.count)
		return trace_marker_span(traced, point, probe, &pairing->end_markers);
	if (traced->request->ends.count)
		return trace_until_named_end(traced, point, probe);
	return start_at(traced, point, probe, PK_ROLE_EVENT, NULL);
}

static void report_skip(bool is_expected, size_t *skipped)
{
	int length = first_line_length(error_text());

	if (is_expected || ++*skipped > MAX_LISTED_SKIPS)
		log_verbose("skipped: %.*s", length, error_text());
	else
		log_warning("skipped: %.*s", length, error_text());
}

static int trace_points(struct use *use, point_list *points)
{
	struct traced *traced = use->owner;
	point_list missing = { 0 };
	size_t skipped = 0;

	vec_each(point, points) {
		struct pairing pairing = { 0 };

		if (is_excluded(traced->request, point))
			continue;
		if (find_pairing(traced, point, &pairing) == 0) {
			uint32_t probe = row_named(&traced->rows, name_of(traced, use, point));

			if (trace_point(traced, point, probe, &pairing))
				return -1;
			row_note_point(&traced->rows, probe, point);
			if (point->missed_calls)
				vec_push(traced->finder->arena, &missing, *point);
			continue;
		}
		bool is_expected = is_gate(traced->gates, point);

		if (!traced->first_skip)
			traced->first_skip = arena_strdup(traced->finder->arena, error_text());
		if (point->kind->needs_each_name && !is_expected &&
		    !(use->probe.name && glob_has_wildcard(use->probe.name)))
			return -1;
		/* Gates are expected among a glob's matches, and so are markers with no end. A function that is left
		 * out is news. */
		is_expected |= !point->kind->is_function;
		report_skip(is_expected, &skipped);
		/* A row with a name of the user's own is not expected to hold the gates, or markers with no end. */
		if (!use->probe.alias || !is_expected)
			row_note_skip(&traced->rows, name_of(traced, use, point));
	}
	if (skipped > MAX_LISTED_SKIPS && !log_is_verbose())
		log_warning("skipped %zu more functions of %s: -v lists them", skipped - MAX_LISTED_SKIPS,
			    use->probe.text);
	rows_report(&traced->rows, &missing, &use->probe);
	if (points->count)
		rows_check_steering(&traced->rows);
	return 0;
}

static int end_at_points(struct use *use, point_list *points)
{
	struct traced *traced = use->owner;

	vec_each(point, points)
		if (check_point(point) || (point->is_return && check_return_of(traced->placement, point, false)) ||
		    end_spans_at(traced, point, 0, false))
			return -1;
	return 0;
}

static void add_uses(struct traced *traced, use_list *uses, const probe_list *probes, enum use_order order)
{
	vec_each(probe, probes)
		use_list_add(traced->finder->arena, uses,
			     (struct use){ order, *probe, order == USE_END ? end_at_points : trace_points,
					   .owner = traced });
}

void traced_add_uses(struct traced *traced, const probe_list *probes, use_list *uses)
{
	const struct request *request = traced->request;

	add_uses(traced, uses, probes, USE_TRACE);
	/* The root of a graph is one of its calls. */
	if (request->graphs)
		add_uses(traced, uses, &request->withins, USE_TRACE);
	add_uses(traced, uses, &request->ends, USE_END);
}

int traced_plan_profile(struct traced *traced)
{
	const struct request *request = traced->request;
	struct plan *plan = traced->sites->plan;
	struct point sample = { .kind = &sample_kind, .name = request->sampled->name };
	struct point wait = { .kind = &off_cpu_kind, .name = OFF_CPU_PROBE };

	plan->schema.profile.event = request->sampled->name;
	plan->schema.profile.is_clock = request->sampled->is_clock;
	plan->schema.profile.has_off_cpu = request->wall;
	plan->schema.profile.sample_ns = request->frequency ? NS_PER_SECOND / request->frequency : 0;
	if (start_at(traced, &sample, row_named(&traced->rows, sample.name), PK_ROLE_EVENT, NULL))
		return -1;
	rows_check_steering(&traced->rows);
	plan->settings.sample_site = first_site_at(traced->sites, &sample, false);
	if (!request->wall)
		return 0;
	if (start_at(traced, &wait, row_named(&traced->rows, wait.name), PK_ROLE_SPAN_START, NULL))
		return -1;
	plan->settings.off_cpu_site = first_site_at(traced->sites, &wait, false);
	return plan_end_values(traced->values, plan->settings.off_cpu_site, &wait);
}

bool traced_uses_durations(const struct traced *traced)
{
	vec_each(slot, &traced->values->slots->list)
		if (value_uses(slot->value, VALUE_DURATION))
			return true;
	return request_streams(traced->request);
}

void traced_free(struct traced *traced)
{
	hashmap_free(&traced->rows.by_name);
	point_set_free(&traced->starts);
	point_set_free(&traced->ends);
}
