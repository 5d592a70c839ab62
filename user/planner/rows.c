#include "planner/rows.h"

#include <string.h>

#include "base/log.h"
#include "base/set.h"
#include "base/text.h"

/* A glob can match thousands of partly inlined functions. Past this many, one line stands for them all. */
#define MAX_NAMED 3

#define STATE_ROLES (PK_ROLE_MARK | PK_ROLE_PHASE_START | PK_ROLE_PHASE_END)

static enum probekit_partial reason_of(const struct point *point)
{
	if (point->may_be_moved)
		return PROBEKIT_PARTIAL_OPTIMISED;
	if (point->shares_code)
		return PROBEKIT_PARTIAL_SHARED;
	return point->inlined_copies ? PROBEKIT_PARTIAL_INLINED : PROBEKIT_PARTIAL_SKIPPED;
}

uint32_t row_named(struct rows *rows, const char *name)
{
	struct schema *schema = &rows->sites->plan->schema;
	void **number = hashmap_slot(&rows->by_name, name, strlen(name));

	if (!*number) {
		*number =
			arena_copy(rows->sites->arena, &(uint32_t){ (uint32_t)schema->probes.count }, sizeof(uint32_t));
		vec_push(rows->sites->arena, &schema->probes, (struct schema_probe){ .name = name });
	}
	return *(uint32_t *)*number;
}

void row_note_point(struct rows *rows, uint32_t row, const struct point *point)
{
	if (point->missed_calls)
		schema_mark_partial(&rows->sites->plan->schema, row, reason_of(point));
}

void row_note_skip(struct rows *rows, const char *name)
{
	vec_push(rows->sites->arena, &rows->skipped_names, name);
}

/* The row may have been made before or after the skip, and by another probe of the command line. */
static void mark_rows_with_skips(struct rows *rows)
{
	struct schema *schema = &rows->sites->plan->schema;
	const char *first = NULL;
	size_t count = 0;

	vec_each(name, &rows->skipped_names) {
		const uint32_t *probe = hashmap_get(&rows->by_name, *name, strlen(*name));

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

void rows_report(struct rows *rows, const point_list *missing, const struct probe_spec *probe)
{
	struct set names = { 0 };

	vec_each(point, missing)
		set_add(&names, point->name, strlen(point->name));
	size_t count = set_count(&names);

	/* Overloads and clones share a name, which gets one line. */
	vec_each(point, missing) {
		if (!set_remove(&names, point->name, strlen(point->name)))
			continue;
		if (count <= MAX_NAMED)
			log_warning("%s %s; its results are marked partial", point->name, point->missed_calls);
		else
			log_verbose("%s %s", point->name, point->missed_calls);
	}
	set_free(&names);
	if (count > MAX_NAMED)
		log_warning("%zu %s of %s are not counted exactly, and are marked partial; -v lists them. "
			    "For one, %s %s",
			    count, probe->source ? "lines" : "functions", probe->text, missing->items[0].name,
			    missing->items[0].missed_calls);
	mark_rows_with_skips(rows);
}

static void report_steering(struct rows *rows, const struct point *point, const char *role, bool affects_counts)
{
	struct schema *schema = &rows->sites->plan->schema;

	if (affects_counts)
		schema_mark_partial(schema, PROBEKIT_EVERY_PROBE, reason_of(point));
	vec_each(name, &rows->steering_names)
		if (text_equals(*name, point->name))
			return;
	if (rows->steering_names.count < MAX_NAMED) {
		vec_push(rows->sites->arena, &rows->steering_names, point->name);
		log_warning("%s %s; that also affects it as %s", point->name, point->missed_calls, role);
	} else {
		log_warning("more gates, ends, marks or phases do not fire for exactly their calls; -v lists them");
		log_verbose("%s %s", point->name, point->missed_calls);
	}
}

void rows_check_steering(struct rows *rows)
{
	/* In a graph with no --within, the gates are the traced functions themselves. */
	uint32_t gates =
		rows->sites->plan->request->withins.count ? PK_GATE_ROLES : PK_ROLE_GATE_START | PK_ROLE_GATE_STOP;

	for (size_t site = 0; site < rows->sites->drafts.count; site++) {
		const struct point *point = &rows->sites->drafts.items[site].point;
		uint32_t roles = rows->sites->plan->sites.items[site].roles;

		if (point->missed_calls && (roles & (gates | STATE_ROLES)))
			report_steering(rows, point, roles & gates ? "a gate" : "a mark or phase", roles & gates);
	}
}

void rows_check_end(struct rows *rows, const struct point *end)
{
	if (end->missed_calls)
		report_steering(rows, end, "an end", true);
}
