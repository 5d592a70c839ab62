/* The order of planning, at the start and again for each file that is loaded later. */
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "lang/provider_advice.h"
#include "planner/planner.h"
#include "planner/pre_attach.h"

static int plan_uses(struct planner *planner)
{
	struct plan *plan = planner->plan;

	vec_each(use, &planner->uses) {
		point_list points = { 0 };

		if (find_points(planner->finder, &use->probe, &points) || use_apply(planner, use, &points))
			return -1;
		if (marker_may_come_later(plan->request, &use->probe) && (!use->was_found || plan->request->waits))
			plan->watches_for_files = true;
	}
	if (plan->request->sampled)
		return plan_sampling(planner);
	if (plan->schema.probes.count || plan->watches_for_files)
		return 0;
	if (!planner->first_skip)
		return fail_input("--exclude leaves no probe to trace");
	error_restore(STATUS_BAD_INPUT, planner->first_skip);
	return -1;
}

static void settle_measures(struct planner *planner)
{
	struct plan *plan = planner->plan;

	if (plan->schema.sum.name)
		plan->schema.sum.style = planner->slots.items[plan->settings.sum_slot].first_column.style;
	if (plan->schema.hist.name)
		plan->schema.hist.style = planner->slots.items[plan->settings.hist_slot].first_column.style;
}

static int plan_late_file(struct planner *planner, struct target_file *file)
{
	size_t sites_before = planner->plan->sites.count;

	file->was_searched = true;
	/* It was named for another probe, and its probes are attached already. */
	if (file->uprobes.count)
		return 0;
	vec_each(use, &planner->uses) {
		point_list points = { 0 };

		if (!marker_may_come_later(planner->request, &use->probe))
			continue;
		find_markers_in(planner->finder, &use->probe, file, &points);
		if (use_apply(planner, use, &points))
			return -1;
	}
	if (planner->plan->sites.count > sites_before) {
		if (filter_table_check(planner) || slots_check(planner))
			return -1;
		settle_measures(planner);
	}
	plan_loader_hook(planner, file);
	return place_sites(planner);
}

static bool has_library_probes(const struct plan *plan)
{
	vec_each(file, &plan->files)
		if ((*file)->is_library && (*file)->uprobes.count)
			return true;
	return false;
}

static int plan_foreseen_programs(struct planner *planner)
{
	struct plan *plan = planner->plan;
	bool needs_holds = request_probes_per_process(plan->request) && !plan->request->no_follow;
	file_list programs = { 0 };

	if (!plan->request->command || !(plan->watches_for_files || (needs_holds && has_library_probes(plan))))
		return 0;
	foresee_programs(planner, &programs);
	for (size_t i = 0; plan->watches_for_files && i < programs.count; i++) {
		file_list files = { 0 };

		vec_push(planner->arena, &files, programs.items[i]);
		targets_libraries_of(&plan->finder.targets, programs.items[i], &files);
		vec_each(file, &files)
			if (!(*file)->was_searched && plan_late_file(planner, *file))
				return -1;
	}
	if (needs_holds && has_library_probes(plan))
		hold_foreseen_programs(planner, &programs);
	return place_sites(planner);
}

static int plan_restarts(struct planner *planner)
{
	if (request_probes_per_process(planner->request) && has_library_probes(planner->plan))
		hold_restarting_programs(planner);
	return place_sites(planner);
}

static void warn_of_unseen_system_calls(struct planner *planner)
{
	bool has_system_calls = false;

	vec_each(draft, &planner->drafts)
		has_system_calls |= draft->point.function && draft->point.function->syscall_number != NOT_A_SYSCALL;
	const char *program = has_system_calls ? targets_32_bit_program(&planner->finder->targets) : NULL;

	if (program)
		log_warning("%s is a 32-bit program, whose system calls are not seen by sys_NAME; trace the kernel "
			    "functions that they call, or uprobe:libc:NAME",
			    program);
}

static int plan_from_request(struct planner *planner)
{
	struct plan *plan = planner->plan;

	if (finder_init(&plan->finder, plan->request, &plan->arena) || slots_collect(planner) ||
	    filter_table_build(planner) || state_plan(planner) || uses_collect(planner) || plan_uses(planner) ||
	    filter_table_check(planner) || slots_check(planner))
		return -1;
	vec_each(file, &plan->finder.targets.in_scope) {
		(*file)->was_searched = true;
		if (plan->watches_for_files)
			plan_loader_hook(planner, *file);
	}
	if (place_sites(planner) || plan_foreseen_programs(planner) || plan_restarts(planner) ||
	    settings_derive(planner))
		return -1;
	settle_measures(planner);
	warn_of_unseen_system_calls(planner);
	/* Its tables are megabytes, and no kernel function turns up later. */
	kernel_catalogue_free(plan->finder.catalogue);
	plan->finder.catalogue = NULL;
	planner->is_running = true;
	return 0;
}

struct plan *plan_make(const struct request *request)
{
	struct plan *plan = xcalloc(1, sizeof(*plan));

	plan->request = request;
	plan->planner = arena_new(&plan->arena, struct planner);
	*plan->planner = (struct planner){ plan, request, &plan->finder, .arena = &plan->arena };
	int failed = plan_from_request(plan->planner);

	if (targets_check_descriptors() == 0 && targets_check_unchanged(&plan->finder.targets) == 0 && !failed)
		return plan;
	plan_free(plan);
	return NULL;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	struct planner *planner = plan->planner;
	struct hashmap *maps[] = { &planner->sites_by_place,  &planner->probes_by_name,	   &planner->gate_points,
				   &planner->traced_points,   &planner->phase_points,	   &planner->phases_by_name,
				   &planner->labelled_values, &planner->exits_by_function, &planner->marker_addresses };

	for (size_t i = 0; i < COUNT_OF(maps); i++)
		hashmap_free(maps[i]);
	finder_free(&plan->finder);
	arena_free(&plan->arena);
	free(plan);
}

int plan_look_at_process(struct plan *plan, pid_t pid)
{
	struct arena scratch = { 0 };
	mapped_file_list mapped = { 0 };
	int failed = 0;

	/* It may have gone already. */
	(void)mapped_files_read(pid, &scratch, &mapped);
	vec_each(entry, &mapped) {
		struct target_file *file = targets_mapped(&plan->finder.targets, entry);

		if (file && !file->was_searched && !failed)
			failed = plan_late_file(plan->planner, file);
	}
	arena_free(&scratch);
	if (targets_check_descriptors())
		log_warning("too few file descriptors to search new files, so hits may be missing; raise ulimit -n");
	return failed;
}

int plan_check_all_found(const struct plan *plan)
{
	vec_each(use, &plan->planner->uses) {
		if (use->was_found)
			continue;
		error_set(STATUS_BAD_INPUT, "the marker %s never turned up", use->probe.text);
		hint_at_absent_marker(&use->probe);
		return fail_hint("check its name with sdttrace -l -x FILE; if a child process loads it, name the file "
				 "with -x, or add --exact");
	}
	return 0;
}
