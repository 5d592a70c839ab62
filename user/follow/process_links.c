/*
 * The kernel knows the process of a link only by one thread, the anchor: a breakpoint goes into the address space that
 * this thread has. Once it has exited, nothing that is mapped later gets a breakpoint, and those that are there may be
 * swept out. That happens when the main thread exits early, and when another thread calls exec, as de_thread() then
 * kills all the others. So the links must move to a thread that lives.
 */
#include "follow/process_links.h"

#include <stdlib.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "engine/parts.h"

bool is_probed_per_process(const struct engine *engine, const struct plan_file *file)
{
	return request_probes_per_process(engine->request) && file->target->is_library && file->uprobes.count;
}

/* From Linux 6.12 such a link runs for any thread of the process, for as long as something keeps the breakpoints in. */
static bool multi_link_outlives_anchor(void)
{
	struct utsname system;
	char *rest;

	uname(&system);
	long major = strtol(system.release, &rest, 10), minor = strtol(rest + 1, NULL, 10);

	return major > 6 || (major == 6 && minor >= 12);
}

static struct library_links *links_for(struct process_links *process, const struct plan_file *file)
{
	vec_each(library, &process->libraries)
		if (library->file == file)
			return library;
	return vec_push(&process->arena, &process->libraries, (struct library_links){ .file = file });
}

int process_links_attach(struct engine *engine, struct process_links *process)
{
	if (process->anchor <= 0)
		process->anchor = process_live_thread(process->pid);
	vec_each(file, &engine->plan->files) {
		if (process->anchor <= 0 || !is_probed_per_process(engine, *file))
			continue;
		struct library_links *library = links_for(process, *file);
		struct uprobe_target target = { (*file)->target, process->pid, process->anchor, false };

		if (library->links.count)
			continue;
		int failed = uprobes_attach(engine, target, &(*file)->uprobes, &process->arena, &library->links);

		library->is_multi = uprobes_use_multi(target);
		library->made_ns = monotonic_ns();
		if (failed)
			return fail_hint("--exact needs no probe for each process");
	}
	return 0;
}

/* Two links that both run would count each hit twice, so an old one either stays the only one, or is gone first. */
static int move_library(struct engine *engine, struct process_links *process, struct library_links *library)
{
	if (library->links.count && library->is_multi && multi_link_outlives_anchor()) {
		processes_retire_links(engine, &library->installers);
		return uprobes_attach(
			engine, (struct uprobe_target){ library->file->target, process->pid, process->anchor, true },
			&library->file->uprobes, &process->arena, &library->installers);
	}
	/* A perf event on a dead thread never runs again. One that was made since may be on the thread's successor. */
	if (!library->is_multi && library->made_ns < process->anchor_exit_ns)
		processes_retire_links(engine, &library->links);
	else if (library->links.count)
		uprobes_close_now(engine, &library->links);
	return 0;
}

/* Says whether there was anything to move. */
static bool move_to_live_thread(struct engine *engine, struct process_links *process)
{
	int failed = 0;

	process->anchor = process_live_thread(process->pid);
	vec_each(library, &process->libraries)
		if (process->anchor > 0 && !failed)
			failed = move_library(engine, process, library);
	process->anchor_exit_ns = 0;
	engine_count_if_untraced(engine, failed ?: process_links_attach(engine, process));
	return process->libraries.count > 0;
}

void process_links_take_thread_exit(struct engine *engine, struct process_links *process,
				    const struct pk_control_event *notice)
{
	if (process->anchor != (pid_t)notice->tid)
		return;
	process->anchor_exit_ns = notice->time_ns;
	/* Amid an exec, the thread that will be left is about to change its id, so the move waits for that. */
	if (notice->kind == PK_CONTROL_THREAD_EXIT && move_to_live_thread(engine, process) && process->anchor > 0)
		log_warning("process %d has outlived its main thread, so hits in its libraries may have been missed "
			    "for a moment; --exact avoids that",
			    process->pid);
}

bool process_links_take_exec(struct engine *engine, struct process_links *process)
{
	if (process->anchor_exit_ns)
		return move_to_live_thread(engine, process);
	if (!process->anchor || process->anchor == process->pid)
		return false;
	/* The anchor itself made the exec, and has the pid now. A link that was asked for by its old id has failed. */
	bool lacks_links = process->anchor < 0;

	vec_each(library, &process->libraries)
		lacks_links |= !library->links.count;
	process->anchor = process->pid;
	engine_count_if_untraced(engine, process_links_attach(engine, process));
	return lacks_links && process->libraries.count;
}

void process_links_release(struct process_links *process, const struct plan_file *file, struct arena *arena,
			   descriptor_list *released)
{
	vec_each(library, &process->libraries) {
		if (file && library->file != file)
			continue;
		descriptors_move(&library->links, arena, released);
		descriptors_move(&library->installers, arena, released);
	}
}
