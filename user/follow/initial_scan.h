/*
 * When a process loads a file during the trace, BPF notes the load address, and a hold lets us raise the semaphores.
 * For the files that it had loaded before, the initial scan does both from /proc/PID/maps.
 */
#pragma once

#include "follow/semaphores.h"

/* Set the first three, and leave the rest zero. */
struct initial_scan {
	const struct attacher *attacher;
	struct targets *targets;
	struct semaphores *semaphores;
	uint64_t finished_ns; /* of the last scan of all processes while the trace was live */
};

enum scan_depth {
	SCAN_ADDRESSES,
	SCAN_ADDRESSES_AND_SEMAPHORES,
};

int initial_scan_process(struct initial_scan *scan, pid_t pid, enum scan_depth depth);
/* Scans `members` if the request names processes, and otherwise all in its cgroup or on the machine. */
int initial_scan_all(struct initial_scan *scan, const pid_list *members);
