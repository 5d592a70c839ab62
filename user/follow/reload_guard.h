/* Holds a process just before it may load a file a second time, so that the file's carriers can be closed first. */
#pragma once

#include "plan/plan.h"

#define RELINKING_ADVICE "to avoid that, link the file with -z separate-loadable-segments"

struct engine;

/* For one file in one process. A zeroed one is empty. */
struct reload_guard {
	file_list probed; /* the files that `links` are in */
	descriptor_list links;
};

/*
 * Adds the probes that the process lacks. Gives NULL if the carriers may be attached now, or the process has gone;
 * otherwise why they may not.
 */
const char *reload_guard_attach(struct engine *engine, struct reload_guard *guard, const struct plan_file *planned,
				pid_t pid, pid_t anchor, struct arena *arena);
/* Appends its links, and leaves it empty. */
void reload_guard_release(struct reload_guard *guard, struct arena *arena, descriptor_list *links);
