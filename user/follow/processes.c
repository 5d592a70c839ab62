/*
 * Which files are probed in which processes.
 *
 * A probe for any process is exact, but every process that maps the file pays for its trap. That suits a program's own
 * executable. A library is probed in each process in scope, and so in a child only once we have heard of its birth.
 *
 * Links are made far faster than they are closed, and each of the two briefly blocks every fork on the machine. So new
 * children wait in a queue while the closing is behind, and those that end there are counted.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "engine/parts.h"
#include "follow/overwrites.h"
#include "follow/process_links.h"
#include "loader/features.h"

/* A perf event takes 100 ms to close, and no other can be opened meanwhile. */
#define MAX_CLOSING_PERF_LINKS 1
#define MAX_CLOSING_MULTI_LINKS 64
/* For /proc, and for the files that the report needs. */
#define SPARE_DESCRIPTORS 12

struct process {
	struct process_links links;
	uint64_t probed_ns;
	bool is_waiting;
	TAILQ_ENTRY(process) in_queue;
};

bool processes_need_notices(const struct engine *engine)
{
	vec_each(file, &engine->plan->files)
		if ((*file)->semaphore_uprobes.count || is_probed_per_process(engine, *file))
			return true;
	return engine->plan->watches_for_files;
}

static struct process *known_process(const struct engine *engine, pid_t pid)
{
	return hashmap_get(&engine->processes, &pid, sizeof(pid));
}

static struct process *add_process(struct engine *engine, pid_t pid)
{
	struct process *process = known_process(engine, pid);

	if (process)
		return process;
	process = xcalloc(1, sizeof(*process));
	process->links.pid = pid;
	return *hashmap_slot(&engine->processes, &pid, sizeof(pid)) = process;
}

static void leave_queue(struct engine *engine, struct process *process)
{
	if (process->is_waiting)
		TAILQ_REMOVE(&engine->waiting_children, process, in_queue);
	process->is_waiting = false;
}

static void free_process(struct engine *engine, struct process *process)
{
	leave_queue(engine, process);
	arena_free(&process->links.arena);
	free(process);
}

/* A perf event that is being closed waits for every held thread, and keeps us from making the links that they wait for.
 */
void processes_retire_links(struct engine *engine, descriptor_list *links)
{
	bool stalls_holds = engine->plan->settings.has_holds && !feature_uprobe_multi_covers_threads();

	descriptors_move(links, &engine->arena, &engine->retired_links);
	if (!stalls_holds || engine->retired_links.count > MAX_RETIRED_LINKS ||
	    !descriptors_are_left(2 * SPARE_DESCRIPTORS))
		link_reaper_add_all(engine->reaper, &engine->retired_links);
}

static void drop_process(struct engine *engine, pid_t pid)
{
	struct process *process = hashmap_remove(&engine->processes, &pid, sizeof(pid));

	if (!process)
		return;
	engine->children_missed += !process->probed_ns;
	descriptor_list links = { 0 };

	process_links_release(&process->links, NULL, &process->links.arena, &links);
	processes_retire_links(engine, &links);
	free_process(engine, process);
}

static int attach_libraries(struct engine *engine, struct process *process)
{
	leave_queue(engine, process);
	if (process_links_attach(engine, &process->links))
		return -1;
	if (process->links.anchor > 0 && !process->probed_ns)
		process->probed_ns = monotonic_ns();
	return 0;
}

/* Its one probe tells where it is loaded, which a child inherits. */
static bool is_only_watched(const struct plan_file *file)
{
	return file->image != NO_IMAGE && file->uprobes.count == 1;
}

static void tell_of_late_children(struct engine *engine, const struct plan_file *file)
{
	if (engine->late_library || engine->request->no_follow || engine->request->tids.count ||
	    binary_is_loader(file->target->elf) || is_only_watched(file))
		return;
	engine->late_library = path_basename(file->target->elf->path);
	log_warning(
		"%s is probed in each process, so a new child's first hits can be missed; --exact probes it for all",
		engine->late_library);
}

static int attach_for_any_process(struct engine *engine, const struct plan_file *file)
{
	return uprobes_attach(engine, (struct uprobe_target){ .file = file->target }, &file->uprobes, &engine->arena,
			      hashmap_get(&engine->attached_files, &file, sizeof(void *)));
}

static int attach_new_files(struct engine *engine)
{
	vec_each(file, &engine->plan->files) {
		if (!(*file)->uprobes.count || hashmap_get(&engine->attached_files, file, sizeof(void *)))
			continue;
		*hashmap_slot(&engine->attached_files, file, sizeof(void *)) =
			arena_new(&engine->arena, descriptor_list);
		overwrites_guard(engine, *file);
		if (uprobes_try_doubtful(engine, *file))
			return -1;
		if (is_probed_per_process(engine, *file))
			tell_of_late_children(engine, *file);
		else if (attach_for_any_process(engine, *file))
			return -1;
	}
	size_t done = 0;

	hashmap_each(entry, &engine->processes) {
		struct process *process = entry->value;

		if (!process->is_waiting && attach_goes_on(engine, done++, engine->processes.count) &&
		    attach_libraries(engine, process))
			return -1;
	}
	return 0;
}

int processes_attach(struct engine *engine, const pid_list *members)
{
	if (processes_need_notices(engine) && request_names_processes(engine->request)) {
		vec_each(pid, members)
			add_process(engine, *pid);
		if (engine->launched)
			add_process(engine, engine->launched);
	}
	if (attach_new_files(engine))
		return -1;
	vec_each(file, &engine->plan->files)
		if (!*engine->progress.stopping)
			uprobes_check_they_took(engine, *file);
	return catch_up_with_all(engine, members);
}

static int look_for_new_files(struct engine *engine, pid_t pid)
{
	const struct plan *plan = engine->plan;

	if (!plan->watches_for_files)
		return 0;
	if (planner_look_at_process(engine->planner, pid))
		return -1;
	return plan->sites.count > engine->sites_stored && (tables_store(engine) || attach_new_files(engine)) ? -1 : 0;
}

int processes_look_again(struct engine *engine)
{
	pid_list members = { 0 };

	vec_each(pid, &engine->targets->processes)
		if (look_for_new_files(engine, *pid))
			return -1;
	hashmap_each(entry, &engine->processes)
		vec_push(&engine->arena, &members, ((const struct process *)entry->value)->links.pid);
	int failed = catch_up_with_all(engine, &members);

	engine->caught_up_ns = monotonic_ns();
	return failed;
}

void processes_close_file(struct engine *engine, const struct plan_file *file)
{
	struct arena scratch = { 0 };
	descriptor_list links = { 0 };

	/* While any link is left, the kernel keeps its copy of the old instruction, for other tracers too. */
	descriptors_move(&engine->retired_links, &scratch, &links);
	descriptors_move(hashmap_get(&engine->attached_files, &file, sizeof(void *)), &scratch, &links);
	hashmap_each(entry, &engine->processes)
		process_links_release(&((struct process *)entry->value)->links, file, &scratch, &links);
	carriers_release_file(engine, file, &scratch, &links);
	uprobes_close_now(engine, &links);
	arena_free(&scratch);
}

int processes_reopen_file(struct engine *engine, const struct plan_file *file)
{
	if ((!is_probed_per_process(engine, file) && attach_for_any_process(engine, file)) || attach_new_files(engine))
		return -1;
	uprobes_check_they_took(engine, file);
	return processes_look_again(engine);
}

static void take_fork(struct engine *engine, const struct pk_control_event *notice)
{
	pid_t pid = (pid_t)notice->pid;

	if (!carriers_take_fork(engine, notice))
		engine_count_if_untraced(engine, catch_up_with(engine, pid, true));
	if (!request_names_processes(engine->request)) {
		carriers_protect_heir(engine, pid);
	} else if (!known_process(engine, pid)) {
		struct process *child = add_process(engine, pid);

		child->is_waiting = true;
		TAILQ_INSERT_TAIL(&engine->waiting_children, child, in_queue);
	}
}

bool processes_probe_next_child(struct engine *engine)
{
	struct process *child = TAILQ_FIRST(&engine->waiting_children);

	if (!child || *engine->progress.stopping)
		return false;
	size_t closing = link_reaper_backlog(engine->reaper);

	if (closing >= (feature_uprobe_multi_covers_threads() ? MAX_CLOSING_MULTI_LINKS : MAX_CLOSING_PERF_LINKS))
		return false;
	if (!descriptors_are_left(SPARE_DESCRIPTORS)) {
		if (!closing)
			log_warning("too few file descriptors to probe more children; raise the limit with ulimit -n");
		return false;
	}
	carriers_protect_heir(engine, child->links.pid);
	engine_count_if_untraced(engine, attach_libraries(engine, child));
	return true;
}

uint64_t processes_count_unprobed(const struct engine *engine)
{
	uint64_t count = engine->children_missed;

	for (struct process *child = TAILQ_FIRST(&engine->waiting_children); child; child = TAILQ_NEXT(child, in_queue))
		count++;
	return count;
}

static const struct target_file *searched_program(const struct engine *engine, uint64_t inode)
{
	vec_each(file, &engine->targets->opened)
		if ((*file)->was_searched && !(*file)->is_library && target_file_has_inode(*file, inode))
			return *file;
	return NULL;
}

/* Whether a process waits at the start of that program, whichever links it has of its own. */
static bool program_holds(const struct engine *engine, uint64_t inode)
{
	vec_each(file, &engine->plan->files) {
		if ((*file)->target->is_library || !target_file_has_inode((*file)->target, inode))
			continue;
		vec_each(uprobe, &(*file)->uprobes)
			if (engine->plan->sites.items[uprobe->site].roles & PK_ROLE_HOLD)
				return true;
	}
	return false;
}

/* A process that had the loader's hook before its exec is held there. Any other has a head start on us. */
static int take_exec(struct engine *engine, const struct pk_control_event *notice)
{
	struct process *process = known_process(engine, (pid_t)notice->pid);
	bool lost_links = process && process_links_take_exec(engine, &process->links);
	bool is_held = engine->request->is_exact ||
		       (process && !lost_links && process->probed_ns && process->probed_ns < notice->time_ns);

	if (lost_links && !program_holds(engine, notice->inode))
		log_warning(
			"process %u called exec from a second thread, so its first hits in libraries after that may "
			"be missing; --exact avoids that",
			notice->pid);
	carriers_take_exec(engine, (pid_t)notice->pid);
	/* A new child may have loaded a watched library before we could probe it. */
	if (engine->plan->images.count)
		(void)catch_up_with(engine, (pid_t)notice->pid, false);
	if (!engine->plan->watches_for_files)
		return 0;
	bool was_searched = searched_program(engine, notice->inode);

	if (look_for_new_files(engine, (pid_t)notice->pid))
		return -1;
	const struct target_file *program = was_searched ? NULL : searched_program(engine, notice->inode);

	engine->programs_unsearched += !was_searched && !program;
	if (!program || !plan_has_uprobes_in(engine->plan, program) || (is_held && binary_interpreter(program->elf)))
		return 0;
	log_warning("process %u was running %s before it was probed, so its first hits may be missing; name it with -x",
		    notice->pid, program->elf->path);
	return catch_up_with(engine, (pid_t)notice->pid, true);
}

static int take_hold(struct engine *engine, const struct pk_control_event *notice)
{
	pid_t pid = (pid_t)notice->pid;
	struct process *process = known_process(engine, pid);

	if (process && process->is_waiting)
		engine_count_if_untraced(engine, attach_libraries(engine, process));
	carriers_lower(engine, pid, notice->site);
	vec_each(file, &engine->plan->files)
		if ((*file)->semaphore_uprobes.count && (*file)->relocated_site == notice->site)
			engine_count_if_untraced(engine, carriers_raise(engine, pid, *file));
	return look_for_new_files(engine, pid);
}

int processes_take_notice(struct engine *engine, const struct pk_control_event *notice)
{
	pid_t pid = (pid_t)notice->pid;
	struct process *process = known_process(engine, pid);

	switch (notice->kind) {
	case PK_CONTROL_FORK:
		take_fork(engine, notice);
		return 0;
	case PK_CONTROL_EXEC:
		return take_exec(engine, notice);
	case PK_CONTROL_EXIT:
		carriers_take_exit(engine, pid);
		drop_process(engine, pid);
		return 0;
	case PK_CONTROL_THREAD_EXIT:
	case PK_CONTROL_THREAD_REPLACED:
		carriers_take_thread_exit(engine, notice);
		if (process)
			process_links_take_thread_exit(engine, &process->links, notice);
		return 0;
	case PK_CONTROL_HOLD:
		return take_hold(engine, notice);
	default:
		return 0;
	}
}

void processes_give_up_links(struct engine *engine)
{
	hashmap_each(entry, &engine->processes) {
		struct process *process = entry->value;

		process_links_release(&process->links, NULL, &engine->arena, &engine->links);
		free_process(engine, process);
	}
	hashmap_each(entry, &engine->attached_files)
		engine_take_links(engine, entry->value);
	hashmap_free(&engine->processes);
	engine->processes = (struct hashmap){ 0 };
	engine_take_links(engine, &engine->retired_links);
	carriers_give_up_links(engine);
}
