/* What attaching any kind of probe needs: links, refusals, progress, and going on without some sites. */
#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/parts.h"
#include "plan/partial.h"
#include "store/pin/pin.h"

#define COUNTING_ROLES (PK_ROLE_EVENT | PK_ROLE_SPAN_START)
#define MAX_LISTED_SKIPS 20

int fail_to_attach(const char *what, int cause)
{
	error_set(STATUS_REFUSED, "cannot attach to %s: %s", what, strerror(cause));
	if (cause == EMFILE)
		return fail_hint("raise the limit with ulimit -n, or trace fewer probes");
	if (cause == EPERM || cause == EACCES)
		return fail_hint("run it with sudo; --check shows what this kernel and user can do");
	return fail_hint("--check shows what this kernel and user can do");
}

int attach_tracepoint(struct engine *engine, enum program_kind kind, const char *name)
{
	int program = programs_get(&engine->programs, kind);

	if (program < 0)
		return -1;
	int link = bpf_raw_tracepoint_open(name, program);

	if (link < 0)
		return fail_to_attach(arena_printf(&engine->arena, "the tracepoint %s", name), -link);
	vec_push(&engine->arena, &engine->links, link);
	return 0;
}

int attach_to_perf_event(int program, int event, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);

	if (event < 0)
		return event;
	int link = bpf_link_create(program, event, BPF_PERF_EVENT, &options);

	close(event);
	return link;
}

bool attach_goes_on(struct engine *engine, size_t done, size_t count)
{
	struct progress *progress = &engine->progress;

	if (!engine->control->is_live && done && monotonic_ns() >= progress->next_report_ns) {
		log_line("Attaching: %zu of %zu (Ctrl-C stops)", done, count);
		progress->next_report_ns = monotonic_ns() + 2 * NS_PER_SECOND;
	}
	return !*progress->stopping;
}

static void note_skipped(struct engine *engine, uint32_t site)
{
	const struct plan *plan = engine->plan;
	bool notes_calls = plan->sites.items[site].roles & PK_ROLE_NOTE_CALL;

	if (hashmap_get(&engine->skipped_sites, &site, sizeof(site)))
		return;
	*hashmap_slot(&engine->skipped_sites, &site, sizeof(site)) = engine;
	plan_mark_site_partial(plan, engine_update_schema(engine), site, PROBEKIT_PARTIAL_SKIPPED);
	/* A shared return fires only for a call that its entry has noted. */
	for (uint32_t other = 0; notes_calls && other < plan->sites.count; other++)
		if ((plan->sites.items[other].flags & PK_SITE_SHARED_RETURN) && plan->sites.items[other].call == site)
			note_skipped(engine, other);
	if (engine->control->is_live)
		(void)pin_describe(engine);
}

int skip_site(struct engine *engine, uint32_t site, bool is_reported)
{
	const struct plan *plan = engine->plan;
	uint32_t roles = plan->sites.items[site].roles;
	/* The root of a graph is any of its functions, unless one was named. */
	uint32_t dispensable = COUNTING_ROLES | PK_ROLE_SPAN_END | PK_HELPER_ROLES |
			       (engine->request->withins.count ? 0 : PK_ROLE_WITHIN_ENTER | PK_ROLE_WITHIN_LEAVE);

	if ((roles & ~dispensable) || ((roles & PK_ROLE_SPAN_END) && engine->request->ends.count))
		return -1;
	note_skipped(engine, site);
	if (!engine->first_skip)
		engine->first_skip = arena_strdup(&engine->arena, error_text());
	if (!is_reported || (plan->schema.probes.count == 1 && !engine->control->is_live))
		return 0;
	if (++engine->skips_reported > MAX_LISTED_SKIPS)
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

int settle_skipped_probes(struct engine *engine)
{
	const struct plan *plan = engine->plan;
	bool has_any_left = may_gain_markers(plan);

	if (!engine->first_skip)
		return 0;
	engine_update_schema(engine);
	vec_each(probe, &engine->schema.probes)
		probe->is_skipped = true;
	for (uint32_t number = 0; number < plan->sites.count; number++) {
		const struct pk_site *site = &plan->sites.items[number];

		if ((site->roles & COUNTING_ROLES) && !hashmap_get(&engine->skipped_sites, &number, sizeof(number))) {
			engine->schema.probes.items[site->probe].is_skipped = false;
			has_any_left = true;
		}
	}
	if (!has_any_left) {
		error_restore(STATUS_REFUSED, engine->first_skip);
		return -1;
	}
	if (plan->schema.probes.count == 1)
		log_warning("skipped: %.*s", first_line_length(engine->first_skip), engine->first_skip);
	if (engine->skips_reported > MAX_LISTED_SKIPS && !log_is_verbose())
		log_warning("skipped %zu more: -v lists them", engine->skips_reported - MAX_LISTED_SKIPS);
	return 0;
}
