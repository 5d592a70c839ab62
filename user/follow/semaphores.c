/*
 * lld and mold can put a file's semaphores in the same page of the file as RELRO, so a process maps that page twice.
 * The kernel's update_ref_ctr() raises a semaphore in the first writable mapping of its page, which is the wrong one
 * until the dynamic loader has made RELRO read-only. So the marker is attached without its semaphore, and each process
 * is held just after relocation. We then attach a semaphore uprobe for that process: a uprobe on a byte that never
 * runs, whose only effect is that the kernel raises the semaphore. probe/semaphore_uprobes.c plans them.
 *
 * A forked child inherits the raised semaphore, and needs no link of its own. But whenever a link on such a uprobe is
 * closed, register_for_each_vma() lowers the semaphore in every process that has no link. So the links of processes
 * that have ended are kept open. Before any has to be closed, every child gets its own.
 */
#include "follow/semaphores.h"

#include <stdlib.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "base/log.h"
#include "follow/reload_guard.h"
#include "follow/semaphore_copies.h"

#define RELOCATION_CHECKS 10
#define PAUSE_US 2000

struct raised_file {
	const struct plan_file *file;
	struct link_set links; /* none where the semaphores were inherited */
	uint64_t since_ns;
	struct reload_guard guard;
	bool uses_second_byte;
	bool is_lowered; /* the file is about to go, or has gone */
	bool awaits_exec;
};

struct raised_process {
	pid_t pid, attach_tid;
	struct arena arena;
	VEC(struct raised_file) files;
};

static struct raised_process *find_process(const struct semaphores *semaphores, pid_t pid)
{
	return hashmap_get(&semaphores->processes, &pid, sizeof(pid));
}

static struct raised_process *find_or_add_process(struct semaphores *semaphores, pid_t pid)
{
	struct raised_process **process =
		(struct raised_process **)hashmap_slot(&semaphores->processes, &pid, sizeof(pid));

	if (!*process) {
		*process = xcalloc(1, sizeof(**process));
		(*process)->pid = pid;
	}
	return *process;
}

static struct raised_file *find_or_add_file(struct semaphores *semaphores, struct raised_process *process,
					    const struct plan_file *file)
{
	vec_each(raised, &process->files)
		if (raised->file == file)
			return raised;
	struct reload_guard guard = {
		.uprobes = semaphores->uprobes, .targets = semaphores->targets, .file = file, .arena = &process->arena
	};

	return vec_push(&process->arena, &process->files, (struct raised_file){ .file = file, .guard = guard });
}

static int attach_uprobes(struct semaphores *semaphores, struct raised_process *process, struct raised_file *raised)
{
	struct arena scratch = { 0 };
	uprobe_list list = { 0 };

	process->attach_tid = process_live_thread(process->pid);
	if (process->attach_tid <= 0)
		return 0;
	const char *obstacle = reload_guard_attach(&raised->guard, process->pid, process->attach_tid);

	if (obstacle) {
		log_warning("the semaphores of %s stay down in process %d, so the hits of markers that test them are "
			    "missing: they could not be lowered cleanly, as %s; " RELINKING_ADVICE,
			    raised->file->target->elf->path, process->pid, obstacle);
		return 0;
	}
	vec_each(uprobe, &raised->file->semaphore_uprobes)
		vec_push(&scratch, &list, *uprobe)->offset += raised->uses_second_byte;
	int failed =
		uprobes_attach(semaphores->uprobes,
			       (struct uprobe_target){ raised->file->target, process->pid, process->attach_tid, true },
			       &list, &raised->links);

	arena_free(&scratch);
	return failed;
}

static void attach_to_child(struct semaphores *semaphores, struct raised_process *process)
{
	vec_each(raised, &process->files) {
		if (raised->links.count || raised->is_lowered)
			continue;
		log_warning(
			"the semaphores of %s are raised in each process, so a new child's first hits can be missed",
			raised->file->target->elf->path);
		gaps_count_if_untraced(semaphores->gaps, attach_uprobes(semaphores, process, raised));
	}
}

/* Closing a link lowers the semaphore in every process that has none, so each child needs its own first. */
static void prepare_to_close(struct semaphores *semaphores)
{
	if (semaphores->links_every_child)
		return;
	semaphores->links_every_child = true;
	hashmap_each(entry, &semaphores->processes)
		attach_to_child(semaphores, entry->value);
}

static void keep_or_close(struct semaphores *semaphores, struct link_set *links)
{
	link_set_move(links, &semaphores->kept);
	if (semaphores->kept.count > MAX_RETIRED_LINKS)
		prepare_to_close(semaphores);
	if (semaphores->links_every_child)
		link_set_close(&semaphores->kept, semaphores->cleanup);
}

static void retire_guard(struct semaphores *semaphores, struct raised_file *raised)
{
	struct link_set links = { 0 };

	reload_guard_release(&raised->guard, &links);
	link_set_retire(&links, semaphores->cleanup);
}

static void warn_unless_raised(pid_t pid, const struct plan_file *file)
{
	vec_each(uprobe, &file->semaphore_uprobes)
		if (semaphore_copies_count(pid, file, uprobe->semaphore_offset).zero) {
			log_warning("the kernel left a semaphore at 0 when %s was loaded again in process %d, so hits "
				    "are missing",
				    file->target->elf->path, pid);
			return;
		}
}

/* The process got past the reload guard: its hold was cut short, or the process made the system call by itself. */
static void warn_if_probed_early(pid_t pid, const struct plan_file *file)
{
	if (semaphore_copies_count(pid, file, file->semaphore_uprobes.items[0].offset).probed)
		log_warning("process %d loaded %s again without waiting for the tracer; if it outlives the trace, a "
			    "breakpoint may stay in a byte that never runs, and the kernel may log a leaked uprobe",
			    pid, file->target->elf->path);
}

/*
 * A link outlives an exec or an unload. When the file is mapped again, the old link raises the copy of the semaphore
 * that is about to become read-only. That changes the byte that the uprobe is on, and newer kernels refuse to probe a
 * byte that differs from the file's. So the new link goes on the semaphore's second byte, which is unchanged. A wider
 * breakpoint has no second place.
 */
int semaphores_raise(struct semaphores *semaphores, pid_t pid, const struct plan_file *file)
{
	struct raised_process *process = find_or_add_process(semaphores, pid);
	struct raised_file *raised = find_or_add_file(semaphores, process, file);
	struct link_set stale = { 0 };

	link_set_move(&raised->links, &stale);
	bool changes_byte = stale.count && !raised->uses_second_byte && arch_native()->breakpoint_size == 1;

	if (changes_byte && file->before_exec_site != NO_SITE)
		warn_if_probed_early(pid, file);
	raised->is_lowered = false;
	raised->awaits_exec = false;
	raised->uses_second_byte |= changes_byte;
	int failed = attach_uprobes(semaphores, process, raised);

	raised->since_ns = monotonic_ns();
	if (!stale.count)
		return failed;
	prepare_to_close(semaphores);
	link_set_close(&stale, semaphores->cleanup);
	if (changes_byte)
		semaphore_copies_await_removal(pid, file);
	warn_unless_raised(pid, file);
	return failed;
}

void semaphores_lower(struct semaphores *semaphores, pid_t pid, uint32_t site)
{
	struct raised_process *process = find_process(semaphores, pid);

	if (!process)
		return;
	vec_each(raised, &process->files) {
		const struct plan_file *file = raised->file;

		if (!raised->links.count || (site != file->before_exec_site && site != file->before_unload_site))
			continue;
		raised->is_lowered = true;
		raised->awaits_exec = site == file->before_exec_site;
		if (semaphores->processes.count > 1)
			prepare_to_close(semaphores);
		link_set_close(&raised->links, semaphores->cleanup);
		semaphore_copies_await_removal(pid, raised->file);
	}
}

static void warn_of_failed_exec(const struct raised_process *process)
{
	vec_each(raised, &process->files)
		if (raised->awaits_exec)
			log_warning(
				"the semaphores of %s were lowered for an exec that process %d did not complete, so "
				"its later hits of markers that test them are missing",
				raised->file->target->elf->path, process->pid);
}

int semaphores_raise_when_relocated(struct semaphores *semaphores, pid_t pid, const struct plan_file *file)
{
	const struct raised_process *process = find_process(semaphores, pid);

	for (size_t i = 0; process && i < process->files.count; i++)
		if (process->files.items[i].file == file && process->files.items[i].links.count)
			return 0;
	for (int check = 0; check < RELOCATION_CHECKS; check++) {
		/* Before the relocation, the kernel would raise the copy that is about to become read-only. */
		if (semaphore_copies_count(pid, file, file->semaphore_uprobes.items[0].offset).writable < 2)
			return semaphores_raise(semaphores, pid, file);
		usleep(PAUSE_US);
	}
	log_warning("process %d has yet to protect the relocated data of %s; until it does, markers there that have a "
		    "semaphore may not fire",
		    pid, file->target->elf->path);
	return 0;
}

bool semaphores_take_fork(struct semaphores *semaphores, const struct pk_control_event *event, uint64_t scanned_ns)
{
	const struct raised_process *parent = find_process(semaphores, (pid_t)event->parent);

	if (!parent || find_process(semaphores, (pid_t)event->pid))
		return event->time_ns > scanned_ns;
	vec_each(raised, &parent->files)
		if (event->time_ns < raised->since_ns || raised->is_lowered)
			return false;
	struct raised_process *child = find_or_add_process(semaphores, (pid_t)event->pid);

	vec_each(raised, &parent->files)
		find_or_add_file(semaphores, child, raised->file)->uses_second_byte = raised->uses_second_byte;
	return true;
}

void semaphores_protect_child(struct semaphores *semaphores, pid_t pid)
{
	struct raised_process *process = find_process(semaphores, pid);

	if (process && semaphores->links_every_child)
		attach_to_child(semaphores, process);
}

void semaphores_take_exec(struct semaphores *semaphores, pid_t pid)
{
	struct raised_process *process = find_process(semaphores, pid);
	size_t kept = 0;

	if (!process)
		return;
	vec_each(raised, &process->files) {
		raised->awaits_exec = false;
		if (raised->links.count || raised->guard.links.count)
			process->files.items[kept++] = *raised;
	}
	process->files.count = kept;
	process->attach_tid = pid;
}

/* A link knows a process only by one of its threads. After an exec, the new program's hold brings new links. */
void semaphores_take_thread_exit(struct semaphores *semaphores, const struct pk_control_event *event)
{
	struct raised_process *process = find_process(semaphores, (pid_t)event->pid);

	if (!process || process->attach_tid != (pid_t)event->tid)
		return;
	vec_each(raised, &process->files) {
		struct link_set old = { 0 };

		link_set_move(&raised->links, &old);
		retire_guard(semaphores, raised);
		if (event->kind == PK_CONTROL_THREAD_EXIT && !raised->is_lowered)
			gaps_count_if_untraced(semaphores->gaps, attach_uprobes(semaphores, process, raised));
		keep_or_close(semaphores, &old);
	}
}

static void free_process(struct raised_process *process)
{
	warn_of_failed_exec(process);
	arena_free(&process->arena);
	free(process);
}

void semaphores_take_exit(struct semaphores *semaphores, pid_t pid)
{
	struct raised_process *process = hashmap_remove(&semaphores->processes, &pid, sizeof(pid));

	if (!process)
		return;
	vec_each(raised, &process->files) {
		keep_or_close(semaphores, &raised->links);
		retire_guard(semaphores, raised);
	}
	free_process(process);
}

void semaphores_release_file(struct semaphores *semaphores, const struct plan_file *file, struct link_set *links)
{
	if (!file->semaphore_uprobes.count)
		return;
	if (semaphores->kept.count)
		prepare_to_close(semaphores);
	link_set_move(&semaphores->kept, links);
	hashmap_each(entry, &semaphores->processes) {
		struct raised_process *process = entry->value;
		size_t kept = 0;

		vec_each(raised, &process->files) {
			if (raised->file != file) {
				process->files.items[kept++] = *raised;
				continue;
			}
			link_set_move(&raised->links, links);
			reload_guard_release(&raised->guard, links);
		}
		process->files.count = kept;
	}
}

bool semaphores_were_raised(const struct semaphores *semaphores, pid_t pid, const struct plan_file *file)
{
	const struct raised_process *process = find_process(semaphores, pid);

	if (!process)
		return false;
	vec_each(raised, &process->files)
		if (raised->file == file)
			return raised->since_ns != 0;
	return false;
}

void semaphores_release_all(struct semaphores *semaphores, struct link_set *links)
{
	hashmap_each(entry, &semaphores->processes) {
		struct raised_process *process = entry->value;

		vec_each(raised, &process->files) {
			link_set_move(&raised->links, links);
			reload_guard_release(&raised->guard, links);
		}
		free_process(process);
	}
	link_set_move(&semaphores->kept, links);
	hashmap_free(&semaphores->processes);
	semaphores->processes = (struct hashmap){ 0 };
	semaphores->links_every_child = false;
}
