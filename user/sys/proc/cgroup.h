/* Control groups of the unified hierarchy, the only one that BPF can ask about. */
#pragma once

#include "sys/proc/process.h"

struct cgroup {
	const char *folder;
	uint64_t id;
};

/* `path` is the group's folder, or is relative to the cgroup2 mount, as /proc/PID/cgroup prints it. */
int cgroup_find(const char *path, struct arena *arena, struct cgroup *cgroup);
/* Appends the processes in the group and in the groups below it. */
void cgroup_processes(const struct cgroup *cgroup, struct arena *arena, pid_list *pids);
