/* Does for a process that is running already what BPF and the holds do as a file is loaded. */
#include <bpf/bpf.h>
#include <unistd.h>

#include "engine/parts.h"

/* Opening every file of every process would be slow, so only likely ones are. */
static const struct plan_file *file_with_state(struct engine *engine, const struct mapped_file *mapped)
{
	vec_each(each, &engine->plan->files) {
		const struct plan_file *file = *each;

		if ((file->image != NO_IMAGE || file->semaphore_uprobes.count) &&
		    target_file_has_inode(file->target, mapped->id.inode) &&
		    targets_mapped(engine->targets, mapped) == file->target)
			return file;
	}
	return NULL;
}

/* Semaphores wait for the holds to be live, or an exec in between would lose them. */
static bool has_work(const struct engine *engine)
{
	vec_each(file, &engine->plan->files)
		if (((*file)->semaphore_uprobes.count && engine->control->is_live) ||
		    ((*file)->image != NO_IMAGE && (*file)->target->is_library))
			return true;
	return false;
}

int catch_up_with(struct engine *engine, pid_t pid, bool raises_semaphores)
{
	struct arena scratch = { 0 };
	mapped_file_list files = { 0 };
	struct pk_image_biases images = { 0 };
	int failed = 0;

	if (pid == getpid() || !has_work(engine))
		return 0;
	(void)mapped_files_read(pid, &scratch, &files);
	vec_each(mapped, &files) {
		const struct plan_file *file = file_with_state(engine, mapped);
		uint64_t bias;

		if (file && file->image != NO_IMAGE && file->target->is_library &&
		    mapped_file_load_bias(mapped, file->target->elf, &bias)) {
			images.biases[file->image] = bias;
			images.known |= 1ULL << file->image;
		}
		if (file && file->semaphore_uprobes.count && raises_semaphores && engine->control->is_live && !failed)
			failed = carriers_catch_up(engine, pid, file);
	}
	if (images.known)
		bpf_map_update_elem(engine->maps.image_biases, &pid, &images, BPF_ANY);
	arena_free(&scratch);
	return failed;
}

int catch_up_with_all(struct engine *engine, const pid_list *members)
{
	pid_list everyone = { 0 };

	if (!has_work(engine))
		return 0;
	if (!request_names_processes(engine->request)) {
		if (engine->request->cgroup)
			cgroup_processes(&engine->targets->cgroup, &engine->arena, &everyone);
		else
			process_list_all(&engine->arena, &everyone);
		members = &everyone;
	}
	vec_each(pid, members)
		if (!*engine->progress.stopping && catch_up_with(engine, *pid, true))
			return -1;
	return 0;
}
