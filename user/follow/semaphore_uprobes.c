/*
 * The semaphores that ride on carriers (see probe/semaphore_uprobes.c), which go in each process once it has been
 * relocated.
 *
 * A forked child is born with them raised, and needs no link of its own. But whenever a link on a carrier is closed,
 * the kernel lowers the semaphore in every process that has none. So the links of processes that have ended are kept,
 * and only a trace that sees too many of those gives each child its own.
 */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/parts.h"
#include "follow/reload_guard.h"
#include "follow/semaphore_copies.h"

#define RELOCATION_CHECKS 10
#define PAUSE_US 2000

struct raised_file {
	const struct plan_file *file;
	descriptor_list links; /* none where the semaphores were inherited */
	uint64_t since_ns;
	struct reload_guard guard;
	bool rides_on_second_byte;
	bool is_lowered; /* the file is about to go, or has gone */
	bool awaits_exec;
};

struct bearer {
	pid_t pid, anchor;
	struct arena arena;
	VEC(struct raised_file) files;
};

static struct bearer *known_bearer(const struct engine *engine, pid_t pid)
{
	return hashmap_get(&engine->carriers.bearers, &pid, sizeof(pid));
}

static struct bearer *bearer_for(struct engine *engine, pid_t pid)
{
	struct bearer **bearer = (struct bearer **)hashmap_slot(&engine->carriers.bearers, &pid, sizeof(pid));

	if (!*bearer) {
		*bearer = xcalloc(1, sizeof(**bearer));
		(*bearer)->pid = pid;
	}
	return *bearer;
}

static struct raised_file *raised_in(struct bearer *bearer, const struct plan_file *file)
{
	vec_each(raised, &bearer->files)
		if (raised->file == file)
			return raised;
	return vec_push(&bearer->arena, &bearer->files, (struct raised_file){ .file = file });
}

static int link_carriers(struct engine *engine, struct bearer *bearer, struct raised_file *raised)
{
	struct arena scratch = { 0 };
	uprobe_list carriers = { 0 };

	bearer->anchor = process_live_thread(bearer->pid);
	if (bearer->anchor <= 0)
		return 0;
	const char *obstacle =
		reload_guard_attach(engine, &raised->guard, raised->file, bearer->pid, bearer->anchor, &bearer->arena);

	if (obstacle) {
		log_warning("the semaphores of %s stay down in process %d, so the hits of markers that test them are "
			    "missing: they could not be lowered cleanly, as %s; " RELINKING_ADVICE,
			    raised->file->target->elf->path, bearer->pid, obstacle);
		return 0;
	}
	vec_each(carrier, &raised->file->semaphore_uprobes)
		vec_push(&scratch, &carriers, *carrier)->offset += raised->rides_on_second_byte;
	int failed = uprobes_attach(engine,
				    (struct uprobe_target){ raised->file->target, bearer->pid, bearer->anchor, true },
				    &carriers, &bearer->arena, &raised->links);

	arena_free(&scratch);
	return failed;
}

static void link_heir(struct engine *engine, struct bearer *bearer)
{
	vec_each(raised, &bearer->files) {
		if (raised->links.count || raised->is_lowered)
			continue;
		log_warning(
			"the semaphores of %s are raised in each process, so a new child's first hits can be missed",
			raised->file->target->elf->path);
		engine_count_if_untraced(engine, link_carriers(engine, bearer, raised));
	}
}

static void prepare_to_close(struct engine *engine)
{
	struct carriers *carriers = &engine->carriers;

	if (carriers->links_every_child)
		return;
	carriers->links_every_child = true;
	hashmap_each(entry, &carriers->bearers)
		link_heir(engine, entry->value);
}

static void retire(struct engine *engine, descriptor_list *links)
{
	struct carriers *carriers = &engine->carriers;

	descriptors_move(links, &engine->arena, &carriers->retired);
	if (carriers->retired.count > MAX_RETIRED_LINKS)
		prepare_to_close(engine);
	if (carriers->links_every_child)
		link_reaper_add_all(engine->reaper, &carriers->retired);
}

static void retire_guard(struct engine *engine, struct bearer *bearer, struct raised_file *raised)
{
	descriptor_list links = { 0 };

	reload_guard_release(&raised->guard, &bearer->arena, &links);
	processes_retire_links(engine, &links);
}

static void warn_unless_raised(pid_t pid, const struct plan_file *file)
{
	vec_each(carrier, &file->semaphore_uprobes)
		if (semaphore_copies_count(pid, file, carrier->offset).zero) {
			log_warning("the kernel left a semaphore at 0 when %s was loaded again in process %d, so hits "
				    "are missing",
				    file->target->elf->path, pid);
			return;
		}
}

/* The reload guard was passed by: its hold was cut short, or the process made the system call by itself. */
static void warn_if_probed_early(pid_t pid, const struct plan_file *file)
{
	if (semaphore_copies_count(pid, file, file->semaphore_uprobes.items[0].offset).probed)
		log_warning("process %d loaded %s again without waiting for the tracer; if it outlives the trace, a "
			    "breakpoint may stay in a byte that never runs, and the kernel may log a leaked uprobe",
			    pid, file->target->elf->path);
}

/*
 * A link outlives an exec or an unload. When the file is mapped again, the old link raises the copy that is about to
 * become read-only, and newer kernels probe no byte that has changed. The semaphore's second byte has not.
 */
int carriers_raise(struct engine *engine, pid_t pid, const struct plan_file *file)
{
	struct bearer *bearer = bearer_for(engine, pid);
	struct raised_file *raised = raised_in(bearer, file);
	descriptor_list stale = raised->links;
	bool changes_byte = stale.count && !raised->rides_on_second_byte;

	if (changes_byte && file->before_exec_site != NO_SITE)
		warn_if_probed_early(pid, file);
	raised->is_lowered = raised->awaits_exec = false;
	raised->links = (descriptor_list){ 0 };
	raised->rides_on_second_byte |= changes_byte;
	int failed = link_carriers(engine, bearer, raised);

	raised->since_ns = monotonic_ns();
	if (!stale.count)
		return failed;
	prepare_to_close(engine);
	link_reaper_add_all(engine->reaper, &stale);
	if (changes_byte)
		semaphore_copies_await_removal(pid, file);
	warn_unless_raised(pid, file);
	return failed;
}

void carriers_lower(struct engine *engine, pid_t pid, uint32_t site)
{
	struct bearer *bearer = known_bearer(engine, pid);

	if (!bearer)
		return;
	vec_each(raised, &bearer->files) {
		const struct plan_file *file = raised->file;

		if (!raised->links.count || (site != file->before_exec_site && site != file->before_unload_site))
			continue;
		raised->is_lowered = true;
		raised->awaits_exec = site == file->before_exec_site;
		if (engine->carriers.bearers.count > 1)
			prepare_to_close(engine);
		link_reaper_add_all(engine->reaper, &raised->links);
		semaphore_copies_await_removal(pid, raised->file);
	}
}

static void warn_of_failed_exec(const struct bearer *bearer)
{
	vec_each(raised, &bearer->files)
		if (raised->awaits_exec)
			log_warning(
				"the semaphores of %s were lowered for an exec that process %d did not complete, so "
				"its later hits of markers that test them are missing",
				raised->file->target->elf->path, bearer->pid);
}

int carriers_catch_up(struct engine *engine, pid_t pid, const struct plan_file *file)
{
	const struct bearer *bearer = known_bearer(engine, pid);

	for (size_t i = 0; bearer && i < bearer->files.count; i++)
		if (bearer->files.items[i].file == file && bearer->files.items[i].links.count)
			return 0;
	for (int check = 0; check < RELOCATION_CHECKS; check++) {
		/* Before the relocation, the kernel would raise the copy that is about to become read-only. */
		if (semaphore_copies_count(pid, file, file->semaphore_uprobes.items[0].offset).writable < 2)
			return carriers_raise(engine, pid, file);
		usleep(PAUSE_US);
	}
	log_warning("process %d has yet to protect the relocated data of %s; until it does, markers there that have a "
		    "semaphore may not fire",
		    pid, file->target->elf->path);
	return 0;
}

bool carriers_take_fork(struct engine *engine, const struct pk_control_event *notice)
{
	const struct bearer *parent = known_bearer(engine, (pid_t)notice->parent);

	if (!parent || known_bearer(engine, (pid_t)notice->pid))
		return notice->time_ns > engine->caught_up_ns;
	vec_each(raised, &parent->files)
		if (notice->time_ns < raised->since_ns || raised->is_lowered)
			return false;
	struct bearer *child = bearer_for(engine, (pid_t)notice->pid);

	vec_each(raised, &parent->files)
		raised_in(child, raised->file)->rides_on_second_byte = raised->rides_on_second_byte;
	return true;
}

void carriers_protect_heir(struct engine *engine, pid_t pid)
{
	struct bearer *bearer = known_bearer(engine, pid);

	if (bearer && engine->carriers.links_every_child)
		link_heir(engine, bearer);
}

void carriers_take_exec(struct engine *engine, pid_t pid)
{
	struct bearer *bearer = known_bearer(engine, pid);
	size_t kept = 0;

	if (!bearer)
		return;
	vec_each(raised, &bearer->files) {
		raised->awaits_exec = false;
		if (raised->links.count || raised->guard.links.count)
			bearer->files.items[kept++] = *raised;
	}
	bearer->files.count = kept;
	bearer->anchor = pid;
}

/* A link knows a process only by one of its threads. After an exec, the new program's hold brings new links. */
void carriers_take_thread_exit(struct engine *engine, const struct pk_control_event *notice)
{
	struct bearer *bearer = known_bearer(engine, (pid_t)notice->pid);

	if (!bearer || bearer->anchor != (pid_t)notice->tid)
		return;
	vec_each(raised, &bearer->files) {
		descriptor_list old = raised->links;

		raised->links = (descriptor_list){ 0 };
		retire_guard(engine, bearer, raised);
		if (notice->kind == PK_CONTROL_THREAD_EXIT && !raised->is_lowered)
			engine_count_if_untraced(engine, link_carriers(engine, bearer, raised));
		retire(engine, &old);
	}
}

static void free_bearer(struct bearer *bearer)
{
	warn_of_failed_exec(bearer);
	arena_free(&bearer->arena);
	free(bearer);
}

void carriers_take_exit(struct engine *engine, pid_t pid)
{
	struct bearer *bearer = hashmap_remove(&engine->carriers.bearers, &pid, sizeof(pid));

	if (!bearer)
		return;
	vec_each(raised, &bearer->files) {
		retire(engine, &raised->links);
		retire_guard(engine, bearer, raised);
	}
	free_bearer(bearer);
}

void carriers_release_file(struct engine *engine, const struct plan_file *file, struct arena *arena,
			   descriptor_list *links)
{
	if (!file->semaphore_uprobes.count)
		return;
	if (engine->carriers.retired.count)
		prepare_to_close(engine);
	descriptors_move(&engine->carriers.retired, arena, links);
	hashmap_each(entry, &engine->carriers.bearers) {
		struct bearer *bearer = entry->value;
		size_t kept = 0;

		vec_each(raised, &bearer->files) {
			if (raised->file != file) {
				bearer->files.items[kept++] = *raised;
				continue;
			}
			descriptors_move(&raised->links, arena, links);
			reload_guard_release(&raised->guard, arena, links);
		}
		bearer->files.count = kept;
	}
}

bool engine_command_needs_tracer(const struct engine *engine)
{
	struct bearer *command = known_bearer(engine, engine->launched);

	vec_each(file, &engine->plan->files)
		if (engine->launched && (*file)->semaphore_uprobes.count &&
		    !(command && raised_in(command, *file)->since_ns))
			return true;
	return false;
}

void carriers_give_up_links(struct engine *engine)
{
	hashmap_each(entry, &engine->carriers.bearers) {
		struct bearer *bearer = entry->value;

		vec_each(raised, &bearer->files) {
			engine_take_links(engine, &raised->links);
			reload_guard_release(&raised->guard, &engine->arena, &engine->links);
		}
		free_bearer(bearer);
	}
	engine_take_links(engine, &engine->carriers.retired);
	hashmap_free(&engine->carriers.bearers);
	engine->carriers = (struct carriers){ 0 };
}
