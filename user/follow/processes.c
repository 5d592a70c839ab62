/*
 * A uprobe belongs to a file, but the kernel writes its breakpoint into each process that some link asks for. A link
 * for any process is exact, as uprobe_mmap() adds the breakpoint when the file is mapped, but every process on the
 * machine that runs that code then pays for the trap. That suits a program's own executable. A library is probed with a
 * link for each process in scope. A link is not inherited across fork(), so a child is probed only once BPF has told us
 * of its birth (see follow/control_events.c).
 *
 * Links are made far faster than they are closed, and for both register_for_each_vma() takes dup_mmap_sem, which blocks
 * every fork on the machine. So new children wait in a queue while the link reaper is behind, and those that end there
 * are counted.
 */
#include "follow/processes.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "loader/features.h"

/* A perf event takes 100 ms to close, and no other can be opened meanwhile. */
#define MAX_CLOSING_PERF_LINKS 1
#define MAX_CLOSING_MULTI_LINKS 64

void processes_init(struct processes *processes)
{
	TAILQ_INIT(&processes->waiting_children);
}

bool processes_need_events(const struct plan *plan)
{
	vec_each(file, &plan->files)
		if ((*file)->semaphore_uprobes.count || is_probed_per_process(plan, *file))
			return true;
	return plan->watches_for_files || plan->settings.cell_count;
}

struct process *processes_find(const struct processes *processes, pid_t pid)
{
	return hashmap_get(&processes->by_pid, &pid, sizeof(pid));
}

static struct process *find_or_add_process(struct processes *processes, pid_t pid)
{
	struct process *process = processes_find(processes, pid);

	if (process)
		return process;
	process = xcalloc(1, sizeof(*process));
	process->links = (struct process_links){ .uprobes = processes->uprobes, .gaps = processes->gaps, .pid = pid };
	*hashmap_slot(&processes->by_pid, &pid, sizeof(pid)) = process;
	return process;
}

static void leave_queue(struct processes *processes, struct process *process)
{
	if (process->is_waiting)
		TAILQ_REMOVE(&processes->waiting_children, process, in_queue);
	process->is_waiting = false;
}

static void free_process(struct processes *processes, struct process *process)
{
	leave_queue(processes, process);
	arena_free(&process->links.arena);
	free(process);
}

void processes_remove(struct processes *processes, pid_t pid)
{
	struct process *process = hashmap_remove(&processes->by_pid, &pid, sizeof(pid));

	if (!process)
		return;
	processes->gaps->children_missed += !process->probed_ns;
	struct link_set links = { 0 };

	process_links_release(&process->links, NULL, &links);
	link_set_retire(&links, processes->uprobes->cleanup);
	free_process(processes, process);
}

static int attach_libraries(struct processes *processes, struct process *process)
{
	leave_queue(processes, process);
	if (process_links_attach(&process->links))
		return -1;
	if (process->links.attach_tid > 0 && !process->probed_ns)
		process->probed_ns = monotonic_ns();
	return 0;
}

/* The file's probes only serve watched variables. A child inherits their addresses, so it misses nothing. */
static bool is_only_watched(const struct plan *plan, const struct plan_file *file)
{
	vec_each(uprobe, &file->uprobes)
		if (!(plan->sites.items[uprobe->site].roles & PK_ROLE_IMAGE_LOADED) &&
		    uprobe->site != plan->thread_start_site)
			return false;
	return true;
}

static void tell_of_late_children(struct processes *processes, const struct plan_file *file)
{
	if (processes->gaps->late_library || processes->plan->request->no_follow ||
	    processes->plan->request->tids.count || binary_is_loader(file->target->elf) ||
	    is_only_watched(processes->plan, file))
		return;
	processes->gaps->late_library = path_basename(file->target->elf->path);
	log_warning(
		"%s is probed in each process, so a new child's first hits can be missed; --exact probes it for all",
		processes->gaps->late_library);
}

static int attach_for_any_process(struct processes *processes, const struct plan_file *file)
{
	return uprobes_attach(processes->uprobes, (struct uprobe_target){ .file = file->target }, &file->uprobes,
			      hashmap_get(&processes->attached_files, &file, sizeof(void *)));
}

static int attach_new_files(struct processes *processes)
{
	vec_each(file, &processes->plan->files) {
		if (!(*file)->uprobes.count || hashmap_get(&processes->attached_files, file, sizeof(void *)))
			continue;
		*hashmap_slot(&processes->attached_files, file, sizeof(void *)) = xcalloc(1, sizeof(struct link_set));
		file_guards_add(processes->guards, *file);
		if (uprobes_try_doubtful(processes->uprobes, *file))
			return -1;
		if (is_probed_per_process(processes->plan, *file))
			tell_of_late_children(processes, *file);
		else if (attach_for_any_process(processes, *file))
			return -1;
	}
	size_t done = 0;

	hashmap_each(entry, &processes->by_pid) {
		struct process *process = entry->value;

		if (!process->is_waiting &&
		    attacher_goes_on(processes->uprobes->attacher, done++, processes->by_pid.count) &&
		    attach_libraries(processes, process))
			return -1;
	}
	return 0;
}

int processes_attach(struct processes *processes, const pid_list *members, pid_t launched)
{
	if (processes_need_events(processes->plan) && request_names_processes(processes->plan->request)) {
		vec_each(pid, members)
			find_or_add_process(processes, *pid);
		if (launched)
			find_or_add_process(processes, launched);
	}
	if (attach_new_files(processes))
		return -1;
	vec_each(file, &processes->plan->files)
		if (!attacher_is_stopping(processes->uprobes->attacher))
			uprobes_check_installed(processes->uprobes, *file);
	return initial_scan_all(processes->scan, members);
}

int processes_look_for_new_files(struct processes *processes, pid_t pid)
{
	if (!processes->plan->watches_for_files)
		return 0;
	if (planner_look_at_process(processes->planner, pid))
		return -1;
	if (!table_maps_are_behind(processes->tables))
		return 0;
	/* BPF and the readers of a pin must know the new probes before any of them can fire. */
	if (table_maps_store(processes->tables) || live_schema_publish(processes->schema))
		return -1;
	return attach_new_files(processes);
}

int processes_look_again(struct processes *processes)
{
	struct arena scratch = { 0 };
	pid_list members = { 0 };

	vec_each(pid, &planner_targets(processes->planner)->processes)
		if (processes_look_for_new_files(processes, *pid))
			return -1;
	hashmap_each(entry, &processes->by_pid)
		vec_push(&scratch, &members, ((const struct process *)entry->value)->links.pid);
	int failed = initial_scan_all(processes->scan, &members);

	processes->scan->finished_ns = monotonic_ns();
	arena_free(&scratch);
	return failed;
}

void processes_close_file(struct processes *processes, const struct plan_file *file)
{
	struct link_cleanup *cleanup = processes->uprobes->cleanup;
	struct link_set links = { 0 };

	/* While any link is left, even a retired one, the kernel keeps the old instruction, for other tracers too. */
	link_set_move(&cleanup->retired, &links);
	link_set_move(hashmap_get(&processes->attached_files, &file, sizeof(void *)), &links);
	hashmap_each(entry, &processes->by_pid)
		process_links_release(&((struct process *)entry->value)->links, file, &links);
	semaphores_release_file(processes->semaphores, file, &links);
	link_set_close_now(&links, cleanup);
}

int processes_reopen_file(struct processes *processes, const struct plan_file *file)
{
	if ((!is_probed_per_process(processes->plan, file) && attach_for_any_process(processes, file)) ||
	    attach_new_files(processes))
		return -1;
	uprobes_check_installed(processes->uprobes, file);
	return processes_look_again(processes);
}

void processes_add_child(struct processes *processes, pid_t pid)
{
	if (processes_find(processes, pid))
		return;
	struct process *child = find_or_add_process(processes, pid);

	child->is_waiting = true;
	TAILQ_INSERT_TAIL(&processes->waiting_children, child, in_queue);
}

void processes_probe_child(struct processes *processes, struct process *child)
{
	gaps_count_if_untraced(processes->gaps, attach_libraries(processes, child));
}

bool processes_probe_next_child(struct processes *processes)
{
	struct process *child = TAILQ_FIRST(&processes->waiting_children);

	if (!child || attacher_is_stopping(processes->uprobes->attacher))
		return false;
	size_t closing = link_reaper_backlog(processes->uprobes->cleanup->reaper);

	if (closing >= (feature_uprobe_multi_covers_threads() ? MAX_CLOSING_MULTI_LINKS : MAX_CLOSING_PERF_LINKS))
		return false;
	if (!descriptors_are_left(SPARE_DESCRIPTORS)) {
		if (!closing)
			log_warning("too few file descriptors to probe more children; raise the limit with ulimit -n");
		return false;
	}
	semaphores_protect_child(processes->semaphores, child->links.pid);
	processes_probe_child(processes, child);
	return true;
}

bool processes_have_waiting_children(const struct processes *processes)
{
	return !TAILQ_EMPTY(&processes->waiting_children);
}

uint64_t processes_count_waiting_children(const struct processes *processes)
{
	uint64_t count = 0;

	for (struct process *child = TAILQ_FIRST(&processes->waiting_children); child;
	     child = TAILQ_NEXT(child, in_queue))
		count++;
	return count;
}

void processes_release_all(struct processes *processes, struct link_set *links)
{
	hashmap_each(entry, &processes->by_pid) {
		struct process *process = entry->value;

		process_links_release(&process->links, NULL, links);
		free_process(processes, process);
	}
	hashmap_each(entry, &processes->attached_files)
		link_set_move(entry->value, links);
	hashmap_free(&processes->by_pid);
	processes->by_pid = (struct hashmap){ 0 };
}

void processes_free(struct processes *processes)
{
	hashmap_each(entry, &processes->attached_files)
		free(entry->value);
	hashmap_free(&processes->attached_files);
}
