/*
 * Which files are probed in which processes.
 *
 * A probe for any process is exact, but every process that maps the file pays for its trap. That suits a program's own
 * executable. A library is probed in each process in scope, and so in a child only once we have heard of its birth.
 */
#include <bpf/bpf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/parts.h"

struct probed_file {
	struct target_file *file;
	bool has_uprobes;
	descriptor_list links, carrier_links;
};

struct process {
	pid_t pid, anchor;
	struct arena arena;
	VEC(struct probed_file) files;
};

static bool is_probed_per_process(const struct engine *engine, const struct target_file *file)
{
	const struct request *request = engine->request;

	return file->is_library && request_names_processes(request) && !request->is_exact && !request->detaches;
}

bool processes_need_notices(const struct engine *engine)
{
	vec_each(file, &engine->plan->files)
		if ((*file)->carriers.count || ((*file)->uprobes.count && is_probed_per_process(engine, *file)))
			return true;
	return engine->plan->watches_for_files;
}

static struct process *known_process(const struct engine *engine, pid_t pid)
{
	return map_get(&engine->processes, &pid, sizeof(pid));
}

/* NULL if it has gone. */
static struct process *add_process(struct engine *engine, pid_t pid)
{
	struct process *process = known_process(engine, pid);
	pid_t anchor = process ? 0 : process_live_thread(pid);

	if (anchor <= 0)
		return process;
	process = xcalloc(1, sizeof(*process));
	*process = (struct process){ .pid = pid, .anchor = anchor };
	return *map_slot(&engine->processes, &pid, sizeof(pid)) = process;
}

static struct probed_file *file_in(struct process *process, struct target_file *file)
{
	vec_each(probed, &process->files)
		if (probed->file == file)
			return probed;
	return vec_push(&process->arena, &process->files, (struct probed_file){ .file = file });
}

static void close_later(struct engine *engine, descriptor_list *links)
{
	vec_each(link, links)
		closer_add(engine->closer, *link);
	links->count = 0;
}

static void drop_process(struct engine *engine, pid_t pid)
{
	struct process *process = map_remove(&engine->processes, &pid, sizeof(pid));

	if (!process)
		return;
	vec_each(probed, &process->files) {
		close_later(engine, &probed->links);
		close_later(engine, &probed->carrier_links);
	}
	arena_free(&process->arena);
	free(process);
}

static int attach_in(struct engine *engine, struct process *process, struct target_file *file,
		     const uprobe_list *uprobes, descriptor_list *links)
{
	return uprobes_attach(engine, (struct uprobe_target){ file, process->pid, process->anchor }, uprobes,
			      &process->arena, links);
}

static int attach_libraries(struct engine *engine, struct process *process)
{
	vec_each(file, &engine->plan->files) {
		if (!(*file)->uprobes.count || !is_probed_per_process(engine, *file))
			continue;
		struct probed_file *probed = file_in(process, *file);

		if (!probed->has_uprobes && attach_in(engine, process, *file, &(*file)->uprobes, &probed->links))
			return -1;
		probed->has_uprobes = true;
	}
	return 0;
}

/* The file has been relocated in this process. Links from before an exec have nothing left to lower. */
static int raise_semaphores(struct engine *engine, pid_t pid, struct target_file *file)
{
	struct process *process = add_process(engine, pid);

	if (!process)
		return 0;
	struct probed_file *probed = file_in(process, file);
	descriptor_list stale = probed->carrier_links;

	probed->carrier_links = (descriptor_list){ 0 };
	int failed = attach_in(engine, process, file, &file->carriers, &probed->carrier_links);

	close_later(engine, &stale);
	return failed;
}

static bool is_loaders_hook(const struct target_file *file)
{
	return text_starts_with(path_basename(file->elf->path), "ld-");
}

/* Its one probe tells where it is loaded, which a child inherits. */
static bool is_only_watched(const struct target_file *file)
{
	return file->image && file->uprobes.count == 1;
}

static void tell_of_late_children(struct engine *engine, const struct target_file *file)
{
	if (engine->has_told_of_late_children || engine->request->no_follow || engine->request->tids.count)
		return;
	engine->has_told_of_late_children = true;
	if (file)
		log_warning("%s is probed in each process, so a new child's first hits can be missed; "
			    "--exact probes it for all",
			    path_basename(file->elf->path));
	else
		log_warning("a new child's first hits can be missed in a file that it loads; name that file with -x");
}

static int attach_new_files(struct engine *engine)
{
	vec_each(file, &engine->plan->files) {
		if (!(*file)->uprobes.count || map_get(&engine->attached_files, file, sizeof(void *)))
			continue;
		*map_slot(&engine->attached_files, file, sizeof(void *)) = *file;
		if (!is_probed_per_process(engine, *file)) {
			if (uprobes_attach(engine, (struct uprobe_target){ .file = *file }, &(*file)->uprobes,
					   &engine->arena, &engine->links))
				return -1;
		} else if (!is_loaders_hook(*file) && !is_only_watched(*file)) {
			tell_of_late_children(engine, *file);
		}
	}
	size_t done = 0;

	map_each(entry, &engine->processes)
		if (attach_goes_on(engine, done++, engine->processes.count) && attach_libraries(engine, entry->value))
			return -1;
	return 0;
}

/* Opening every file of every process would be slow, so only likely ones are. */
static struct target_file *file_with_state(struct engine *engine, const struct mapped_file *mapped)
{
	vec_each(each, &engine->plan->files) {
		struct target_file *file = *each;
		struct stat status;

		if ((file->image || file->carriers.count) &&
		    (mapped->id.inode == file->first.id.inode ||
		     (fstat(file->elf->fd, &status) == 0 && mapped->id.inode == status.st_ino)) &&
		    targets_mapped(&engine->plan->finder.targets, mapped) == file)
			return file;
	}
	return NULL;
}

/* Does for a process that is running already what BPF and the holds do as a file is loaded. */
static int catch_up(struct engine *engine, pid_t pid, bool is_relocated)
{
	struct arena scratch = { 0 };
	mapped_file_list files = { 0 };
	struct pk_image_biases images = { 0 };
	int failed = 0;

	(void)mapped_files_read(pid, &scratch, &files);
	vec_each(mapped, &files) {
		struct target_file *file = file_with_state(engine, mapped);
		uint64_t bias;

		if (file && file->image && file->is_library && mapped_file_load_bias(mapped, file->elf, &bias)) {
			images.biases[file->image - 1] = bias;
			images.known |= 1ULL << (file->image - 1);
		}
		if (file && file->carriers.count && is_relocated && !failed)
			failed = raise_semaphores(engine, pid, file);
	}
	if (images.known)
		bpf_map_update_elem(engine->maps.image_biases, &pid, &images, BPF_ANY);
	arena_free(&scratch);
	return failed;
}

static int catch_up_with_all(struct engine *engine, const pid_list *members)
{
	pid_list everyone = { 0 };
	bool is_needed = false;

	vec_each(file, &engine->plan->files)
		is_needed |= (*file)->carriers.count || ((*file)->image && (*file)->is_library);
	if (!is_needed)
		return 0;
	if (!request_names_processes(engine->request) && !engine->request->cgroup) {
		process_list_all(&engine->arena, &everyone);
		members = &everyone;
	}
	vec_each(pid, members)
		if (*pid != getpid() && catch_up(engine, *pid, true))
			return -1;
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
	return attach_new_files(engine) || catch_up_with_all(engine, members) ? -1 : 0;
}

static int look_for_new_files(struct engine *engine, pid_t pid)
{
	struct plan *plan = engine->plan;

	if (!plan->watches_for_files)
		return 0;
	if (plan_look_at_process(plan, pid))
		return -1;
	return plan->sites.count > engine->sites_stored && (tables_store(engine) || attach_new_files(engine)) ? -1 : 0;
}

int processes_look_again(struct engine *engine)
{
	vec_each(pid, &engine->plan->finder.targets.processes)
		if (look_for_new_files(engine, *pid))
			return -1;
	return 0;
}

static int attach_to_child(struct engine *engine, pid_t pid, pid_t parent_pid)
{
	const struct process *parent = known_process(engine, parent_pid);
	struct process *child = request_names_processes(engine->request) ? add_process(engine, pid) : NULL;

	if (engine->plan->watches_for_files && plan_check_all_found(engine->plan))
		tell_of_late_children(engine, NULL);
	if (child && attach_libraries(engine, child))
		return -1;
	/* The child was born with raised semaphores, which would be lowered along with its parent's. */
	for (size_t i = 0; parent && i < parent->files.count; i++)
		if (parent->files.items[i].carrier_links.count &&
		    raise_semaphores(engine, pid, parent->files.items[i].file))
			return -1;
	return 0;
}

/* Probes for one process hang on one of its threads. The old links go first, or some hits would count twice. */
static int move_to_live_thread(struct engine *engine, struct process *process)
{
	process->anchor = process_live_thread(process->pid);
	if (process->anchor <= 0)
		return 0;
	log_warning("process %d has outlived its main thread: hits in its libraries were missed for a moment",
		    process->pid);
	vec_each(probed, &process->files) {
		vec_each(link, &probed->links)
			close(*link);
		probed->links.count = 0;
		probed->has_uprobes = false;
		if (probed->carrier_links.count && raise_semaphores(engine, process->pid, probed->file))
			return -1;
	}
	return attach_libraries(engine, process);
}

static int take_hold(struct engine *engine, const struct pk_notice *notice)
{
	vec_each(file, &engine->plan->files)
		if ((*file)->carriers.count && (*file)->relocated_site == notice->site)
			return raise_semaphores(engine, (pid_t)notice->pid, *file);
	return look_for_new_files(engine, (pid_t)notice->pid);
}

/* One process that cannot be followed does not end the trace of the others. */
static void count_if_failed(struct engine *engine, int failed)
{
	if (failed && !engine->processes_untraced++)
		log_warning("%s", error_text());
}

int processes_take_notice(struct engine *engine, const struct pk_notice *notice)
{
	pid_t pid = (pid_t)notice->pid;
	struct process *process = known_process(engine, pid);

	switch (notice->kind) {
	case PK_NOTICE_FORK:
		count_if_failed(engine, attach_to_child(engine, pid, (pid_t)notice->parent));
		return 0;
	case PK_NOTICE_EXEC:
		/* A new child may have loaded a watched library before we could probe it. */
		if (engine->plan->images.count)
			(void)catch_up(engine, pid, false);
		return look_for_new_files(engine, pid);
	case PK_NOTICE_EXIT:
		drop_process(engine, pid);
		return 0;
	case PK_NOTICE_THREAD_EXIT:
		if (process && process->anchor == (pid_t)notice->tid)
			count_if_failed(engine, move_to_live_thread(engine, process));
		return 0;
	case PK_NOTICE_HOLD:
		return take_hold(engine, notice);
	default:
		return 0;
	}
}

bool engine_command_needs_tracer(const struct engine *engine)
{
	struct process *command = known_process(engine, engine->launched);

	vec_each(file, &engine->plan->files)
		if (command && (*file)->carriers.count && !file_in(command, *file)->carrier_links.count)
			return true;
	return false;
}

void processes_give_up_links(struct engine *engine)
{
	map_each(entry, &engine->processes) {
		struct process *process = entry->value;

		vec_each(probed, &process->files) {
			vec_each(link, &probed->links)
				vec_push(&engine->arena, &engine->links, *link);
			vec_each(link, &probed->carrier_links)
				vec_push(&engine->arena, &engine->links, *link);
		}
		arena_free(&process->arena);
		free(process);
	}
	map_free(&engine->processes);
	engine->processes = (struct map){ 0 };
}
