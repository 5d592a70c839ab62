/*
 * Finds out when a path that led to a probed file leads to another, as after a rename or a new target for a symbolic
 * link. That harms nothing, but a uprobe belongs to an inode, so the processes that load the new file are not counted.
 */
#pragma once

#include "target/targets.h"

struct replacement_watch {
	const struct target_file *file;
	const char *own_path; /* as we can reach it; NULL once there is nothing to watch for */
	string_list paths;    /* those that led to the file at the start: its own, and any that the user typed */
};

struct replacement_watch replacement_watch_start(const struct target_file *file, const struct request *request,
						 struct arena *arena);
/* The name to show for a path that now leads to another file, or NULL. It gives a name only once. */
const char *replacement_watch_check(struct replacement_watch *watch);
