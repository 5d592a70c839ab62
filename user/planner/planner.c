/* The order of planning, at the start and again for each file that is loaded later. */
#include "planner/planner.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "lang/provider_advice.h"
#include "planner/application.h"
#include "planner/misspelt_names.h"
#include "planner/pre_attach.h"
#include "planner/record_layout.h"
#include "planner/settings.h"
#include "planner/thread_pointer.h"
#include "planner/traced.h"
#include "planner/watchpoints.h"
#include "probe/hook.h"
#include "probe/kernel_function.h"
#include "probe/kinds.h"
#include "state/goroutines.h"
#include "state/state.h"

/* Each part points only to those before it, and no other file sees this. */
struct planner {
	struct arena arena;
	struct plan plan;
	use_list uses;
	struct finder finder;
	struct sites sites;
	struct placement placement;
	struct slots slots;
	struct filter_table filter;
	struct values values;
	struct state_context state;
	struct gates gates;
	struct traced traced;
};

static void connect_parts(struct planner *planner, const struct request *request)
{
	struct arena *arena = &planner->arena;
	struct plan *plan = &planner->plan;
	struct finder *finder = &planner->finder;
	struct sites *sites = &planner->sites;
	struct placement *placement = &planner->placement;
	struct values *values = &planner->values;

	plan->request = request;
	plan->thread_start_site = NO_SITE;
	*sites = (struct sites){ .arena = arena, .plan = plan };
	*placement = (struct placement){ .finder = finder, .sites = sites, .returns.finder = finder };
	planner->slots = (struct slots){ .arena = arena, .plan = plan };
	planner->filter = (struct filter_table){ .arena = arena, .plan = plan, .slots = &planner->slots };
	*values = (struct values){ .finder = finder, .sites = sites, .slots = &planner->slots };
	planner->state = (struct state_context){ .finder = finder,
						 .sites = sites,
						 .placement = placement,
						 .values = values,
						 .uses = &planner->uses,
						 .text = { .arena = arena, .plan = plan } };
	planner->gates = (struct gates){ .placement = placement };
	planner->traced = (struct traced){ .request = request,
					   .finder = finder,
					   .sites = sites,
					   .placement = placement,
					   .values = values,
					   .gates = &planner->gates,
					   .rows.sites = sites };
}

static int collect_uses(struct planner *planner)
{
	const struct request *request = planner->plan.request;
	probe_list traced = request->probes;

	gates_add_uses(&planner->gates, &planner->uses);
	if (state_plan(&planner->state, slot_of_source(&planner->slots, VALUE_STATE) >= 0) ||
	    plan_application_marks(&planner->state))
		return -1;
	if (!traced.count && !request->sampled) {
		filter_selected_functions(&planner->filter, &traced);
		if (!traced.count)
			return fail_input_hint("name one, or see the examples in --help", "no probe to trace");
	}
	traced_add_uses(&planner->traced, &traced, &planner->uses);
	return plan_watchpoints(&planner->finder, &planner->sites, &planner->uses);
}

static int apply_use(struct use *use, point_list *points)
{
	int failed = use->apply(use, points);

	use->was_found |= points->count > 0;
	return failed;
}

static int plan_uses(struct planner *planner)
{
	struct plan *plan = &planner->plan;

	vec_each(use, &planner->uses) {
		point_list points = { 0 };

		if (find_points(&planner->finder, &use->probe, &points) || apply_use(use, &points))
			return -1;
		if (probe_may_come_later(plan->request, &use->probe) && (!use->was_found || plan->request->waits))
			plan->watches_for_files = true;
	}
	if (plan->request->sampled)
		return traced_plan_profile(&planner->traced);
	if (plan->schema.probes.count || plan->watches_for_files)
		return 0;
	if (!planner->traced.first_skip)
		return fail_input("--exclude leaves no probe to trace");
	error_restore(STATUS_BAD_INPUT, planner->traced.first_skip);
	return -1;
}

/* Values have types only once there are sites to read them at. */
static int check_values(struct planner *planner)
{
	if (filter_table_check(&planner->filter))
		return -1;
	if (!planner->plan.is_complete)
		warn_of_impossible_names(&planner->filter, &planner->sites);
	return slots_check(&planner->slots);
}

static void settle_measures(struct planner *planner)
{
	struct plan *plan = &planner->plan;

	if (plan->schema.sum.name)
		plan->schema.sum.style = planner->slots.list.items[plan->settings.sum_slot].first_column.style;
	if (plan->schema.hist.name)
		plan->schema.hist.style = planner->slots.list.items[plan->settings.hist_slot].first_column.style;
}

static int plan_late_file(struct planner *planner, struct target_file *file)
{
	size_t sites_before = planner->plan.sites.count;

	file->was_searched = true;
	/* The command line named this file for another probe. Its links exist by now, and cannot be added to. */
	if (plan_has_uprobes_in(&planner->plan, file))
		return 0;
	vec_each(use, &planner->uses) {
		point_list points = { 0 };

		if (!probe_may_come_later(planner->plan.request, &use->probe))
			continue;
		probe_kind_of(&use->probe)->find_in_file(&planner->finder, &use->probe, file, &points);
		if (apply_use(use, &points))
			return -1;
	}
	if (planner->plan.sites.count > sites_before) {
		if (check_values(planner))
			return -1;
		settle_measures(planner);
	}
	hook_loader(&planner->sites, file);
	return place_sites(&planner->placement);
}

static bool has_library_probes(const struct plan *plan)
{
	vec_each(file, &plan->files)
		if ((*file)->target->is_library && (*file)->uprobes.count)
			return true;
	return false;
}

static int plan_likely_programs(struct planner *planner)
{
	struct plan *plan = &planner->plan;
	bool needs_holds = request_probes_per_process(plan->request) && !plan->request->no_follow;
	file_list programs = { 0 };

	if (!plan->request->command || !(plan->watches_for_files || (needs_holds && has_library_probes(plan))))
		return 0;
	find_likely_programs(&planner->finder.targets, &programs);
	for (size_t i = 0; plan->watches_for_files && i < programs.count; i++) {
		file_list files = { 0 };

		vec_push(&planner->arena, &files, programs.items[i]);
		targets_libraries_of(&planner->finder.targets, programs.items[i], &files);
		vec_each(file, &files)
			if (!(*file)->was_searched && plan_late_file(planner, *file))
				return -1;
	}
	if (needs_holds && has_library_probes(plan))
		hold_likely_programs(&planner->sites, &planner->finder.targets, &programs);
	return place_sites(&planner->placement);
}

static int plan_restarts(struct planner *planner)
{
	if (request_probes_per_process(planner->plan.request) && has_library_probes(&planner->plan))
		hold_restarting_programs(&planner->sites, &planner->finder.targets);
	return place_sites(&planner->placement);
}

static void warn_of_unseen_system_calls(struct planner *planner)
{
	bool has_system_calls = false;

	vec_each(draft, &planner->sites.drafts)
		has_system_calls |= is_system_call(&draft->point);
	const char *program = has_system_calls ? targets_32_bit_program(&planner->finder.targets) : NULL;

	if (program)
		log_warning("%s is a 32-bit program, whose system calls are not seen by sys_NAME; trace the kernel "
			    "functions that they call, or uprobe:libc:NAME",
			    program);
}

static int plan_from_request(struct planner *planner)
{
	struct plan *plan = &planner->plan;

	if (finder_init(&planner->finder, plan->request, &planner->arena) || slots_collect(&planner->slots) ||
	    filter_table_build(&planner->filter) || collect_uses(planner) || plan_uses(planner) ||
	    check_values(planner))
		return -1;
	follow_goroutines(&planner->state);
	planner->placement.takes_stacks = slot_of_source(&planner->slots, VALUE_STACK) >= 0;
	planner->placement.shows_durations = traced_uses_durations(&planner->traced);
	vec_each(file, &planner->finder.targets.in_scope) {
		(*file)->was_searched = true;
		if (plan->watches_for_files)
			hook_loader(&planner->sites, *file);
	}
	if (place_sites(&planner->placement) || plan_likely_programs(planner) || plan_restarts(planner) ||
	    settings_derive(plan, &planner->values, &planner->state.text))
		return -1;
	hold_for_thread_pointer(&planner->sites, &planner->finder.targets);
	if (place_sites(&planner->placement))
		return -1;
	settle_measures(planner);
	plan->schema.records = record_layout_of(&plan->settings);
	warn_of_unseen_system_calls(planner);
	/* The list of kernel functions takes megabytes, and only files are planned later. */
	kernel_catalogue_free(planner->finder.catalogue);
	planner->finder.catalogue = NULL;
	plan->is_complete = true;
	return 0;
}

struct planner *planner_new(const struct request *request)
{
	struct planner *planner = xcalloc(1, sizeof(*planner));

	connect_parts(planner, request);
	int failed = plan_from_request(planner);

	if (targets_check_descriptors() == 0 && targets_check_unchanged(planner_targets(planner)) == 0 && !failed)
		return planner;
	planner_free(planner);
	return NULL;
}

void planner_free(struct planner *planner)
{
	if (!planner)
		return;
	traced_free(&planner->traced);
	point_set_free(&planner->gates.points);
	state_free(&planner->state);
	placement_free(&planner->placement);
	sites_free(&planner->sites);
	finder_free(&planner->finder);
	arena_free(&planner->arena);
	free(planner);
}

const struct plan *planner_plan(const struct planner *planner)
{
	return &planner->plan;
}

struct targets *planner_targets(struct planner *planner)
{
	return &planner->finder.targets;
}

int planner_look_at_process(struct planner *planner, pid_t pid)
{
	struct arena scratch = { 0 };
	mapped_file_list mapped = { 0 };
	int failed = 0;

	/* It may have gone already. */
	(void)mapped_files_read(pid, &scratch, &mapped);
	vec_each(entry, &mapped) {
		struct target_file *file = targets_mapped(&planner->finder.targets, entry);

		if (file && !file->was_searched && !failed)
			failed = plan_late_file(planner, file);
	}
	arena_free(&scratch);
	if (targets_check_descriptors())
		log_warning("too few file descriptors to search new files, so hits may be missing; raise ulimit -n");
	return failed;
}

int planner_check_all_found(const struct planner *planner)
{
	vec_each(use, &planner->uses) {
		if (use->was_found)
			continue;
		error_set(STATUS_BAD_INPUT, "the marker %s never turned up", use->probe.text);
		hint_at_absent_marker(&use->probe);
		return fail_hint("check its name with sdttrace -l -x FILE; if a child process loads it, name the file "
				 "with -x, or add --exact");
	}
	return 0;
}

void planner_warn_of_unseen_states(const struct planner *planner, uint64_t unmatched)
{
	warn_of_unseen_states(&planner->filter, unmatched);
}
