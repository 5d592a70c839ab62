#include "plan/partial.h"

#include <stdlib.h>

#define STEERING_ROLES (PK_GATE_ROLES | PK_ROLE_MARK | PK_ROLE_PHASE_START | PK_ROLE_PHASE_END | PK_ROLE_IMAGE_LOADED)

static bool affects_every_probe(const struct plan *plan, const struct pk_site *site)
{
	uint32_t shared = STEERING_ROLES | (plan->request->ends.count ? PK_ROLE_SPAN_END : 0);

	/* In a graph with no --within, each traced function is also a root, and opens the gate for itself. */
	if (!plan->request->withins.count)
		shared &= ~(PK_ROLE_WITHIN_ENTER | PK_ROLE_WITHIN_LEAVE);
	return site->roles & shared;
}

/* Gives how many it stored: one site can end the span of one probe and start that of another. */
static size_t probes_of_site(const struct plan *plan, uint32_t number, uint32_t probes[2])
{
	const struct pk_site *site = &plan->sites.items[number];
	size_t count = 0;

	if (affects_every_probe(plan, site)) {
		probes[0] = PROBEKIT_EVERY_PROBE;
		return 1;
	}
	if (site->roles & (PK_ROLE_EVENT | PK_ROLE_SPAN_START))
		probes[count++] = site->probe;
	/* Without --end, each probe is its own pair, under the same number. */
	if (site->roles & PK_ROLE_SPAN_END)
		probes[count++] = site->ended_pair;
	return count;
}

void plan_probes_in_file(const struct plan *plan, const struct plan_file *file, struct arena *arena,
			 probe_number_list *probes)
{
	bool *is_needed = xcalloc(plan->schema.probes.count + 1, sizeof(*is_needed)), needs_all = false;

	vec_each(uprobe, &file->uprobes) {
		uint32_t found[2];

		for (size_t i = probes_of_site(plan, uprobe->site, found); i-- > 0;)
			*(found[i] == PROBEKIT_EVERY_PROBE ? &needs_all : &is_needed[found[i]]) = true;
	}
	if (needs_all)
		vec_push(arena, probes, PROBEKIT_EVERY_PROBE);
	for (uint32_t probe = 0; !needs_all && probe < plan->schema.probes.count; probe++)
		if (is_needed[probe])
			vec_push(arena, probes, probe);
	free(is_needed);
}

void plan_mark_site_partial(const struct plan *plan, struct schema *schema, uint32_t site, enum probekit_partial reason)
{
	uint32_t probes[2];

	for (size_t i = probes_of_site(plan, site, probes); i-- > 0;)
		schema_mark_partial(schema, probes[i], reason);
}

void plan_mark_file_partial(const struct plan *plan, struct schema *schema, const struct plan_file *file,
			    enum probekit_partial reason)
{
	struct arena scratch = { 0 };
	probe_number_list probes = { 0 };

	plan_probes_in_file(plan, file, &scratch, &probes);
	vec_each(probe, &probes)
		schema_mark_partial(schema, *probe, reason);
	arena_free(&scratch);
}
