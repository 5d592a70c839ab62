#include "store/pin/files.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/set.h"
#include "plan/partial.h"

struct search {
	struct arena *arena;
	pin_file_list *files;
	struct set build_ids, inodes;
};

/* The name that the file was opened by may be relative, or lead through a process. */
static void add_file(struct search *search, const struct binary *elf)
{
	char link[32], path[PATH_MAX] = "";
	struct pin_file file = { 0 };

	snprintf(link, sizeof(link), "/proc/self/fd/%d", elf->fd);
	if (!elf->build_id_size || elf->build_id_size > sizeof(file.build_id) ||
	    readlink(link, path, sizeof(path) - 1) <= 0 || path_strip_deleted(path) ||
	    !set_add(&search->build_ids, elf->build_id, elf->build_id_size))
		return;
	memcpy(file.build_id, elf->build_id, elf->build_id_size);
	file.path = arena_strdup(search->arena, path);
	vec_push(search->arena, search->files, file);
}

static void add_process(struct search *search, pid_t pid)
{
	struct arena scratch = { 0 };
	mapped_file_list mapped = { 0 };

	(void)mapped_files_read(pid, &scratch, &mapped);
	vec_each(file, &mapped) {
		int fd = set_add(&search->inodes, &file->id, sizeof(file->id)) ? mapped_file_open(file) : -1;
		struct binary *elf = fd < 0 ? NULL : binary_adopt(fd, file->path, file->root);

		if (elf)
			add_file(search, elf);
		binary_close(elf);
	}
	arena_free(&scratch);
}

void pin_files_find(struct targets *targets, struct arena *arena, pin_file_list *files)
{
	struct search search = { .arena = arena, .files = files };
	const file_list *in_scope;
	pid_list everyone = { 0 };

	/* This adds the files in scope to targets->opened. */
	(void)targets_in_scope(targets, &in_scope);
	vec_each(file, &targets->opened)
		add_file(&search, (*file)->elf);
	if (!request_names_processes(targets->request) && !targets->request->cgroup)
		process_list_all(arena, &everyone);
	vec_each(pid, &everyone)
		add_process(&search, *pid);
	set_free(&search.build_ids);
	set_free(&search.inodes);
}

static void add_probed(struct arena *arena, struct pin_description *description, const struct probed_file *file,
		       const probe_number_list *probes)
{
	vec_each(probe, probes)
		vec_push(arena, &description->file_uses,
			 (struct probekit_file_use){ *probe, (uint32_t)description->probed_files.count });
	vec_push(arena, &description->probed_files, *file);
}

void pin_files_note_probed(const struct plan *plan, struct arena *arena, struct pin_description *description)
{
	vec_each(file, &plan->files) {
		if (!(*file)->uprobes.count)
			continue;
		struct probed_file probed = probed_file_describe((*file)->target->elf, arena), alias;
		probe_number_list probes = { 0 };

		plan_probes_in_file(plan, *file, arena, &probes);
		add_probed(arena, description, &probed, &probes);
		if (probed_file_find_alias((*file)->target->elf, &probed, arena, &alias))
			add_probed(arena, description, &alias, &probes);
	}
}
