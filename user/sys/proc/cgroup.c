#include "sys/proc/cgroup.h"

#include <dirent.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/text.h"

#define V2_HINT "see a process's group with: grep ^0:: /proc/PID/cgroup"

static bool is_on(const char *path, long magic)
{
	struct statfs system;

	return statfs(path, &system) == 0 && system.f_type == magic;
}

static const char *find_mount(struct arena *arena)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const char *folder = NULL;

	if (!mounts)
		return NULL;
	for (const struct mntent *mount; !folder && (mount = getmntent(mounts));)
		if (text_equals(mount->mnt_type, "cgroup2") && is_on(mount->mnt_dir, CGROUP2_SUPER_MAGIC))
			folder = arena_strdup(arena, mount->mnt_dir);
	endmntent(mounts);
	return folder;
}

int cgroup_find(const char *path, struct arena *arena, struct cgroup *cgroup)
{
	const char *folder = path;
	struct stat status;

	if (is_on(path, CGROUP_SUPER_MAGIC))
		return fail_input_hint(V2_HINT, "%s is a version 1 cgroup, and only version 2 can be traced", path);
	if (!is_on(path, CGROUP2_SUPER_MAGIC)) {
		const char *mount = find_mount(arena);
		if (!mount)
			return fail_system_hint("mount it with: mount -t cgroup2 none DIR",
						"cannot find cgroup %s: cgroup version 2 is not mounted", path);
		folder = arena_printf(arena, "%s/%s", mount, text_starts_with(path, "0::") ? path + 3 : path);
	}
	if (!*path || !is_on(folder, CGROUP2_SUPER_MAGIC) || stat(folder, &status) < 0 || !S_ISDIR(status.st_mode))
		return fail_input_hint(V2_HINT, "no cgroup %s", path);
	/* On a 64-bit kernel a group's id is its inode number. */
	*cgroup = (struct cgroup){ .folder = folder, .id = status.st_ino };
	return 0;
}

static void read_members(const char *path, struct arena *arena, pid_list *pids)
{
	FILE *members = fopen(path, "re");
	char line[32];

	if (!members)
		return;
	while (fgets(line, sizeof(line), members)) {
		/* A process outside our pid namespace is listed as 0. */
		pid_t pid = (pid_t)strtol(line, NULL, 10);
		if (pid > 0)
			vec_push(arena, pids, pid);
	}
	fclose(members);
}

void cgroup_processes(const struct cgroup *cgroup, struct arena *arena, pid_list *pids)
{
	struct arena scratch = { 0 };
	string_list folders = { 0 };

	vec_push(&scratch, &folders, cgroup->folder);
	for (size_t i = 0; i < folders.count; i++) {
		const char *folder = folders.items[i];
		DIR *entries = opendir(folder);
		if (!entries)
			continue;
		read_members(arena_printf(&scratch, "%s/cgroup.procs", folder), arena, pids);
		for (const struct dirent *entry; (entry = readdir(entries));)
			if (entry->d_type == DT_DIR && !text_equals(entry->d_name, ".") &&
			    !text_equals(entry->d_name, ".."))
				vec_push(&scratch, &folders, arena_printf(&scratch, "%s/%s", folder, entry->d_name));
		closedir(entries);
	}
	arena_free(&scratch);
}
