#include "attach/skips.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

#define COUNTING_ROLES (PK_ROLE_EVENT | PK_ROLE_SPAN_START)
#define MAX_LISTED_SKIPS 20

void skips_free(struct skips *skips)
{
	set_free(&skips->sites);
	free(skips->first_error);
}

static void note_skipped(struct skips *skips, uint32_t site)
{
	const struct plan *plan = skips->loader->plan;
	bool notes_calls = plan->sites.items[site].roles & PK_ROLE_NOTE_CALL;

	if (!set_add(&skips->sites, &site, sizeof(site)))
		return;
	live_schema_mark_skipped_site(skips->schema, site);
	/* A shared return fires only for a call that its entry has noted. */
	for (uint32_t other = 0; notes_calls && other < plan->sites.count; other++)
		if ((plan->sites.items[other].flags & PK_SITE_SHARED_RETURN) && plan->sites.items[other].call == site)
			note_skipped(skips, other);
	if (skips->loader->control->is_live)
		(void)live_schema_publish(skips->schema);
}

int skip_site(struct skips *skips, uint32_t site, bool is_reported)
{
	const struct plan *plan = skips->loader->plan;
	uint32_t roles = plan->sites.items[site].roles;
	/* Without --within, the gate is that of a call graph, which any of its other functions can still open. */
	uint32_t dispensable = COUNTING_ROLES | PK_ROLE_SPAN_END | PK_HELPER_ROLES |
			       (plan->request->withins.count ? 0 : PK_ROLE_WITHIN_ENTER | PK_ROLE_WITHIN_LEAVE);

	if ((roles & ~dispensable) || ((roles & PK_ROLE_SPAN_END) && plan->request->ends.count))
		return -1;
	note_skipped(skips, site);
	if (!skips->first_error)
		skips->first_error = xstrdup(error_text());
	if (!is_reported || (plan->schema.probes.count == 1 && !skips->loader->control->is_live))
		return 0;
	if (++skips->reported > MAX_LISTED_SKIPS)
		log_verbose("skipped: %.*s", first_line_length(error_text()), error_text());
	else
		log_warning("skipped: %.*s", first_line_length(error_text()), error_text());
	return 0;
}

static bool may_gain_markers(const struct plan *plan)
{
	vec_each(probe, &plan->request->probes)
		if (probe->kind == PROBE_MARKER && plan->watches_for_files)
			return true;
	return false;
}

int skips_settle(struct skips *skips)
{
	const struct plan *plan = skips->loader->plan;
	bool has_any_left = may_gain_markers(plan);

	if (!skips->first_error)
		return 0;
	size_t probe_count = live_schema_get(skips->schema)->probes.count;

	for (size_t probe = 0; probe < probe_count; probe++)
		live_schema_set_skipped(skips->schema, probe, true);
	for (uint32_t number = 0; number < plan->sites.count; number++) {
		const struct pk_site *site = &plan->sites.items[number];

		if ((site->roles & COUNTING_ROLES) && !set_has(&skips->sites, &number, sizeof(number))) {
			live_schema_set_skipped(skips->schema, site->probe, false);
			has_any_left = true;
		}
	}
	if (!has_any_left) {
		error_restore(STATUS_REFUSED, skips->first_error);
		return -1;
	}
	if (plan->schema.probes.count == 1)
		log_warning("skipped: %.*s", first_line_length(skips->first_error), skips->first_error);
	if (skips->reported > MAX_LISTED_SKIPS && !log_is_verbose())
		log_warning("skipped %zu more: -v lists them", skips->reported - MAX_LISTED_SKIPS);
	return 0;
}
