/* Holds a process just before it may load a file a second time, so that its semaphore uprobes can be closed first. */
#pragma once

#include "attach/uprobes.h"

#define RELINKING_ADVICE "to avoid that, link the file with -z separate-loadable-segments"

/* For one file in one process. Set the first four, and leave the rest zero. */
struct reload_guard {
	struct uprobes *uprobes;
	struct targets *targets;
	const struct plan_file *file;
	struct arena *arena;
	file_list probed; /* the files that `links` are in */
	struct link_set links;
};

/*
 * Adds the probes that the process lacks. Gives NULL if the semaphore uprobes may be attached now, or the process has
 * gone; otherwise why they may not.
 */
const char *reload_guard_attach(struct reload_guard *guard, pid_t pid, pid_t attach_tid);
/* Moves its links to `links`, and leaves it empty. */
void reload_guard_release(struct reload_guard *guard, struct link_set *links);
