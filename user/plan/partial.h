/* Rows that lack some of the hits that their name promises, and which rows depend on a site or on a file. */
#pragma once

#include "plan/plan.h"

typedef VEC(uint32_t) probe_number_list;

/* Appends the probes that need the file's uprobes, each once; or PROBEKIT_EVERY_PROBE alone, as for a gate. */
void plan_probes_in_file(const struct plan *plan, const struct plan_file *file, struct arena *arena,
			 probe_number_list *probes);

/* Each marks the rows that depend on it, in a copy of the plan's schema. */
void plan_mark_site_partial(const struct plan *plan, struct schema *schema, uint32_t site,
			    enum probekit_partial reason);
void plan_mark_file_partial(const struct plan *plan, struct schema *schema, const struct plan_file *file,
			    enum probekit_partial reason);
