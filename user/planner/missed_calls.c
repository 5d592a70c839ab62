#include "planner/missed_calls.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"

/* A glob can match thousands of partly inlined functions. Past this many, one line stands for them all. */
#define MAX_NAMED 3

#define STATE_ROLES (PK_ROLE_MARK | PK_ROLE_PHASE_START | PK_ROLE_PHASE_END)

static enum probekit_partial reason_of(const struct point *point)
{
	if (point->shares_code)
		return PROBEKIT_PARTIAL_SHARED;
	return point->inlined_copies ? PROBEKIT_PARTIAL_INLINED : PROBEKIT_PARTIAL_SKIPPED;
}

void missed_calls_note(struct planner *planner, struct missed_calls *missed, const struct point *point, uint32_t probe)
{
	if (!point->missed_calls)
		return;
	schema_mark_partial(&planner->plan->schema, probe, reason_of(point));
	vec_push(planner->arena, &missed->points, point);
}

void missed_calls_note_skip(struct planner *planner, const char *row_name)
{
	vec_push(planner->arena, &planner->plan->schema.skipped_names, row_name);
}

/* The row may have been made before or after the skip, and by another probe of the command line. */
static void mark_rows_with_skips(struct planner *planner)
{
	struct schema *schema = &planner->plan->schema;
	const char *first = NULL;
	size_t count = 0;

	vec_each(name, &schema->skipped_names) {
		const uint32_t *probe = hashmap_get(&planner->probes_by_name, *name, strlen(*name));

		if (!probe || (schema->probes.items[*probe].partial & PROBEKIT_PARTIAL_SKIPPED))
			continue;
		schema_mark_partial(schema, *probe, PROBEKIT_PARTIAL_SKIPPED);
		log_verbose("%s lacks the calls of a function that was skipped", *name);
		first = first ?: *name;
		count++;
	}
	if (count == 1)
		log_warning("the row %s is partial: it lacks the calls of a function that was skipped", first);
	else if (count)
		log_warning("%zu rows, such as %s, are partial: each lacks the calls of a function that was skipped; "
			    "-v lists them",
			    count, first);
}

void missed_calls_report(struct planner *planner, const struct missed_calls *missed, const struct use *use)
{
	struct hashmap names = { 0 };

	vec_each(point, &missed->points)
		*hashmap_slot(&names, (*point)->name, strlen((*point)->name)) = planner;
	size_t count = names.count;

	/* Overloads and clones share a name, which gets one line. */
	vec_each(point, &missed->points) {
		if (!hashmap_remove(&names, (*point)->name, strlen((*point)->name)))
			continue;
		if (count <= MAX_NAMED)
			log_warning("%s %s; its results are marked partial", (*point)->name, (*point)->missed_calls);
		else
			log_verbose("%s %s", (*point)->name, (*point)->missed_calls);
	}
	hashmap_free(&names);
	if (count > MAX_NAMED)
		log_warning("%zu functions of %s are not counted exactly, and are marked partial; -v lists them. "
			    "For one, %s %s",
			    count, use->probe.text, missed->points.items[0]->name,
			    missed->points.items[0]->missed_calls);
	mark_rows_with_skips(planner);
}

static void report_steering(struct planner *planner, const struct point *point, const char *role, bool affects_counts)
{
	struct schema *schema = &planner->plan->schema;

	if (affects_counts)
		schema_mark_partial(schema, PROBEKIT_EVERY_PROBE, reason_of(point));
	vec_each(name, &schema->steering_names)
		if (text_equals(*name, point->name))
			return;
	if (schema->steering_names.count < MAX_NAMED) {
		vec_push(planner->arena, &schema->steering_names, point->name);
		log_warning("%s %s; that also affects it as %s", point->name, point->missed_calls, role);
	} else {
		log_warning("more gates, ends, marks or phases do not fire for exactly their calls; -v lists them");
		log_verbose("%s %s", point->name, point->missed_calls);
	}
}

void missed_calls_check_steering(struct planner *planner)
{
	/* In a graph with no --within, the gates are the traced functions themselves. */
	uint32_t gates = planner->request->withins.count ? PK_GATE_ROLES : PK_ROLE_GATE_START | PK_ROLE_GATE_STOP;

	for (size_t site = 0; site < planner->drafts.count; site++) {
		const struct point *point = &planner->drafts.items[site].point;
		uint32_t roles = planner->plan->sites.items[site].roles;

		if (point->missed_calls && (roles & (gates | STATE_ROLES)))
			report_steering(planner, point, roles & gates ? "a gate" : "a mark or phase", roles & gates);
	}
}

void missed_calls_check_end(struct planner *planner, const struct point *end)
{
	if (end->missed_calls)
		report_steering(planner, end, "an end", true);
}
