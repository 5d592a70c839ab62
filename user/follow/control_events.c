#include "follow/control_events.h"

#include "attach/holds.h"
#include "base/log.h"
#include "binary/elf/dynamic.h"
#include "follow/otel_keys.h"
#include "follow/preempt.h"

#define EVENTS_AT_ONCE 8

int control_events_open(struct control_events *events)
{
	events->ring = ring_open(events->loader->maps.control_events, events->loader->control_ring_size);
	return events->ring ? 0 : -1;
}

void control_events_close(struct control_events *events)
{
	ring_close(events->ring);
}

static void take_fork(struct control_events *events, const struct pk_control_event *event)
{
	pid_t pid = (pid_t)event->pid;

	if (!semaphores_take_fork(events->semaphores, event, events->scan->finished_ns))
		gaps_count_if_untraced(events->gaps,
				       initial_scan_process(events->scan, pid, SCAN_ADDRESSES_AND_SEMAPHORES));
	if (request_names_processes(events->plan->request))
		processes_add_child(events->processes, pid);
	else
		semaphores_protect_child(events->semaphores, pid);
}

static const struct target_file *searched_program(const struct control_events *events, uint64_t inode)
{
	vec_each(file, &events->targets->opened)
		if ((*file)->was_searched && !(*file)->is_library && target_file_has_inode(*file, inode))
			return *file;
	return NULL;
}

/* Whether every process is held at the start of that program, even one that has no links of its own. */
static bool program_holds(const struct control_events *events, uint64_t inode)
{
	vec_each(file, &events->plan->files) {
		if ((*file)->target->is_library || !target_file_has_inode((*file)->target, inode))
			continue;
		vec_each(uprobe, &(*file)->uprobes)
			if (events->plan->sites.items[uprobe->site].roles & PK_ROLE_HOLD)
				return true;
	}
	return false;
}

/* A process that was probed before its exec is held in the dynamic loader. Any other runs on while we attach. */
static int take_exec(struct control_events *events, const struct pk_control_event *event)
{
	struct process *process = processes_find(events->processes, (pid_t)event->pid);
	bool lost_links = process && process_links_take_exec(&process->links);
	bool is_held = events->plan->request->is_exact ||
		       (process && !lost_links && process->probed_ns && process->probed_ns < event->time_ns);

	if (lost_links && !program_holds(events, event->inode))
		log_warning(
			"process %u called exec from a second thread, so its first hits in libraries after that may "
			"be missing; --exact avoids that",
			event->pid);
	semaphores_take_exec(events->semaphores, (pid_t)event->pid);
	bool outran_watchpoints =
		events->plan->has_watchpoint_in_library && process && !is_held && !program_holds(events, event->inode);

	if (outran_watchpoints && process->is_waiting)
		processes_probe_child(events->processes, process);
	/* A new child may have loaded a watched library before we could probe it. */
	if (events->plan->images.count)
		(void)initial_scan_process(events->scan, (pid_t)event->pid, SCAN_ADDRESSES);
	if (outran_watchpoints)
		watched_threads_look_again(events->watched, (pid_t)event->pid);
	if (!events->plan->watches_for_files)
		return 0;
	bool was_searched = searched_program(events, event->inode);

	if (processes_look_for_new_files(events->processes, (pid_t)event->pid))
		return -1;
	const struct target_file *program = was_searched ? NULL : searched_program(events, event->inode);

	events->gaps->programs_unsearched += !was_searched && !program;
	if (!program || !plan_has_uprobes_in(events->plan, program) || (is_held && binary_interpreter(program->elf)))
		return 0;
	log_warning("process %u was running %s before it was probed, so its first hits may be missing; name it with -x",
		    event->pid, program->elf->path);
	return initial_scan_process(events->scan, (pid_t)event->pid, SCAN_ADDRESSES_AND_SEMAPHORES);
}

static int take_hold(struct control_events *events, const struct pk_control_event *event)
{
	pid_t pid = (pid_t)event->pid;
	struct process *process = processes_find(events->processes, pid);

	if (arch_native()->tls.is_pointer_saved_late)
		preempt_cpu(event->cpu);
	if (process && process->is_waiting)
		processes_probe_child(events->processes, process);
	semaphores_lower(events->semaphores, pid, event->site);
	vec_each(file, &events->plan->files)
		if ((*file)->semaphore_uprobes.count && (*file)->relocated_site == event->site)
			gaps_count_if_untraced(events->gaps, semaphores_raise(events->semaphores, pid, *file));
	return processes_look_for_new_files(events->processes, pid);
}

static int take_event(struct control_events *events, const struct pk_control_event *event)
{
	pid_t pid = (pid_t)event->pid;
	struct process *process = processes_find(events->processes, pid);

	switch (event->kind) {
	case PK_CONTROL_FORK:
		take_fork(events, event);
		return 0;
	case PK_CONTROL_EXEC:
		return take_exec(events, event);
	case PK_CONTROL_EXIT:
		semaphores_take_exit(events->semaphores, pid);
		processes_remove(events->processes, pid);
		return 0;
	case PK_CONTROL_THREAD_EXIT:
	case PK_CONTROL_THREAD_REPLACED:
		semaphores_take_thread_exit(events->semaphores, event);
		if (process)
			process_links_take_thread_exit(&process->links, event);
		return 0;
	case PK_CONTROL_OTEL_KEYS:
		otel_keys_answer(events->loader, pid);
		return 0;
	case PK_CONTROL_HOLD:
		otel_keys_answer(events->loader, pid);
		return take_hold(events, event);
	default:
		return 0;
	}
}

struct reading {
	struct control_events *events;
	int failed;
};

/* A held thread is released even after a failure. */
static void receive(void *context, const void *record, size_t size __attribute__((unused)))
{
	struct reading *reading = context;
	const struct pk_control_event *event = record;

	if (!reading->failed && !reading->events->is_stopped) {
		reading->failed = take_event(reading->events, event);
		watched_threads_take(reading->events->watched, event);
	}
	/* BPF could not fault the page in. Our read does, so that the next hit finds it. */
	if (event->kind == PK_CONTROL_COLD_PAGE)
		(void)process_read((pid_t)event->tid, event->address, &(char){ 0 }, 1);
	if (event->kind == PK_CONTROL_HOLD)
		holds_release(reading->events->loader->control, event->ticket);
}

int control_events_step(struct control_events *events, bool *has_more)
{
	struct reading reading = { events, 0 };

	/* Events come first, as they tell which of the waiting children have ended already. */
	*has_more = ring_read(events->ring, EVENTS_AT_ONCE, receive, &reading) == EVENTS_AT_ONCE ||
		    (!events->is_stopped && processes_probe_next_child(events->processes));
	return reading.failed;
}
