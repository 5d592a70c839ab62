/*
 * The kernel knows the process of a link only by one thread, which we call the attach tid: a breakpoint goes into the
 * address space that this thread has. Once it has exited, nothing that is mapped later gets a breakpoint, and those
 * that are there may be removed. That happens when the main thread exits early, and when another thread calls exec, as
 * de_thread() then kills all the others. So the links must move to a thread that lives.
 */
#include "follow/process_links.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

bool is_probed_per_process(const struct plan *plan, const struct plan_file *file)
{
	return request_probes_per_process(plan->request) && file->target->is_library && file->uprobes.count;
}

/* From Linux 6.12 such a link runs for any thread of the process, for as long as something keeps the breakpoints in. */
static bool multi_link_outlives_attach_tid(void)
{
	struct utsname system;
	char *rest;

	uname(&system);
	long major = strtol(system.release, &rest, 10), minor = strtol(rest + 1, NULL, 10);

	return major > 6 || (major == 6 && minor >= 12);
}

static struct library_links *find_or_add_library(struct process_links *process, const struct plan_file *file)
{
	vec_each(library, &process->libraries)
		if (library->file == file)
			return library;
	return vec_push(&process->arena, &process->libraries, (struct library_links){ .file = file });
}

int process_links_attach(struct process_links *process)
{
	const struct plan *plan = process->uprobes->attacher->plan;

	if (process->attach_tid <= 0)
		process->attach_tid = process_live_thread(process->pid);
	vec_each(file, &plan->files) {
		if (process->attach_tid <= 0 || !is_probed_per_process(plan, *file))
			continue;
		struct library_links *library = find_or_add_library(process, *file);
		struct uprobe_target target = { (*file)->target, process->pid, process->attach_tid, false };

		if (library->links.count)
			continue;
		int failed = uprobes_attach(process->uprobes, target, &(*file)->uprobes, &library->links);

		library->is_multi = uprobes_use_multi(target);
		library->made_ns = monotonic_ns();
		if (failed)
			return fail_hint("--exact needs no probe for each process");
	}
	return 0;
}

static bool needs_installers(const struct library_links *library)
{
	return library->links.count && library->is_multi && multi_link_outlives_attach_tid();
}

/* Two links that both run would count each hit twice, so an old one either stays the only one, or is gone first. */
static int move_library(struct process_links *process, struct library_links *library)
{
	if (needs_installers(library)) {
		link_set_retire(&library->installers, process->uprobes->cleanup);
		return uprobes_attach(
			process->uprobes,
			(struct uprobe_target){ library->file->target, process->pid, process->attach_tid, true },
			&library->file->uprobes, &library->installers);
	}
	/* A perf event on a dead thread never runs again. One that was made since may be on the thread's successor. */
	if (!library->is_multi && library->made_ns < process->attach_tid_exit_ns)
		link_set_retire(&library->links, process->uprobes->cleanup);
	else if (library->links.count)
		link_set_close_now(&library->links, process->uprobes->cleanup);
	return 0;
}

/* Says whether there was anything to move. */
static bool move_to_live_thread(struct process_links *process)
{
	int failed = 0;

	process->attach_tid = process_live_thread(process->pid);
	/* The list of threads can change while it is read. The move then stays due, for the next exit or exec. */
	if (process->attach_tid <= 0)
		return false;
	vec_each(library, &process->libraries)
		if (!failed)
			failed = move_library(process, library);
	process->attach_tid_exit_ns = 0;
	gaps_count_if_untraced(process->gaps, failed ?: process_links_attach(process));
	return process->libraries.count > 0;
}

void process_links_take_thread_exit(struct process_links *process, const struct pk_control_event *event)
{
	if (process->attach_tid != (pid_t)event->tid && !process->attach_tid_exit_ns)
		return;
	process->attach_tid_exit_ns = event->time_ns;
	process->has_moved = true;
	/* Amid an exec, the thread that will be left is about to change its id, so the move waits for that. */
	if (event->kind == PK_CONTROL_THREAD_EXIT && move_to_live_thread(process))
		log_warning("process %d has outlived its main thread, so hits in its libraries may have been missed "
			    "for a moment; --exact avoids that",
			    process->pid);
}

bool process_links_take_exec(struct process_links *process)
{
	/* A move that raced with the exec may have found the new thread, and yet have made no link on it. */
	bool is_settled = process->attach_tid == process->pid && !process->has_moved;

	process->has_moved = false;
	if (process->attach_tid_exit_ns)
		return move_to_live_thread(process);
	if (!process->attach_tid || is_settled)
		return false;
	/* The attach tid made the exec, and has the pid now. A link that was asked for by its old id has failed. */
	bool lacks_links = process->attach_tid < 0;

	process->attach_tid = process->pid;
	vec_each(library, &process->libraries) {
		lacks_links |= !library->links.count || (needs_installers(library) && !library->installers.count);
		/* The thread that was chosen may also have been exiting already. New installers cost no hits. */
		if (needs_installers(library))
			gaps_count_if_untraced(process->gaps, move_library(process, library));
	}
	gaps_count_if_untraced(process->gaps, process_links_attach(process));
	return lacks_links && process->libraries.count;
}

void process_links_release(struct process_links *process, const struct plan_file *file, struct link_set *released)
{
	vec_each(library, &process->libraries) {
		if (file && library->file != file)
			continue;
		link_set_move(&library->links, released);
		link_set_move(&library->installers, released);
	}
}
