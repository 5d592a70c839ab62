#include "follow/initial_scan.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "follow/otel_keys.h"

/* Opening every file of every process would be slow, so only likely ones are. */
static const struct plan_file *file_with_state(struct initial_scan *scan, const struct mapped_file *mapped)
{
	vec_each(each, &scan->attacher->plan->files) {
		const struct plan_file *file = *each;

		if ((file->image != NO_IMAGE || file->semaphore_uprobes.count) &&
		    target_file_has_inode(file->target, mapped->id.inode) &&
		    targets_mapped(scan->targets, mapped) == file->target)
			return file;
	}
	return NULL;
}

/* Semaphores are raised only once the trace is live. Until then no exec is held, and one would lose them. */
static bool has_work(const struct initial_scan *scan)
{
	vec_each(file, &scan->attacher->plan->files)
		if (((*file)->semaphore_uprobes.count && scan->attacher->loader->control->is_live) ||
		    ((*file)->image != NO_IMAGE && (*file)->target->is_library))
			return true;
	return scan->attacher->plan->settings.state.needs_otel_keys;
}

int initial_scan_process(struct initial_scan *scan, pid_t pid, enum scan_depth depth)
{
	const struct loader *loader = scan->attacher->loader;
	struct arena scratch = { 0 };
	mapped_file_list files = { 0 };
	struct pk_image_biases images = { 0 };
	int failed = 0;

	if (pid == getpid() || !has_work(scan))
		return 0;
	otel_keys_look(loader, pid);
	(void)mapped_files_read(pid, &scratch, &files);
	vec_each(mapped, &files) {
		const struct plan_file *file = file_with_state(scan, mapped);
		uint64_t bias;

		if (file && file->image != NO_IMAGE && file->target->is_library &&
		    mapped_file_load_bias(mapped, file->target->elf, &bias)) {
			images.biases[file->image] = bias;
			images.known |= 1ULL << file->image;
		}
		if (file && file->semaphore_uprobes.count && depth == SCAN_ADDRESSES_AND_SEMAPHORES &&
		    loader->control->is_live && !failed)
			failed = semaphores_raise_when_relocated(scan->semaphores, pid, file);
	}
	if (images.known)
		bpf_map_update_elem(loader->maps.image_biases, &pid, &images, BPF_ANY);
	arena_free(&scratch);
	return failed;
}

int initial_scan_all(struct initial_scan *scan, const pid_list *members)
{
	const struct request *request = scan->attacher->plan->request;
	struct arena scratch = { 0 };
	pid_list everyone = { 0 };
	int failed = 0;

	if (!has_work(scan))
		return 0;
	if (!request_names_processes(request)) {
		if (request->cgroup)
			cgroup_processes(&scan->targets->cgroup, &scratch, &everyone);
		else
			process_list_all(&scratch, &everyone);
		members = &everyone;
	}
	vec_each(pid, members)
		if (!failed && !attacher_is_stopping(scan->attacher))
			failed = initial_scan_process(scan, *pid, SCAN_ADDRESSES_AND_SEMAPHORES);
	arena_free(&scratch);
	return failed ? -1 : 0;
}
