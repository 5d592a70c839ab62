/* Starting a command so that it can be traced from its first instruction. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"

#define LAUNCH_NOT_EXECUTABLE 126
#define LAUNCH_NOT_FOUND 127

/*
 * Raises the limit on descriptors, ignores SIGPIPE and SIGXFSZ, and remembers how the tracer was started, which is how
 * a launched command starts. Call it before changing any signal.
 */
void launch_prepare_tracer(void);

/* Finds a command as the shell would. Gives 0, or sets an error and gives the shell's status: 126 or 127. */
int launch_find_command(const char *name, struct arena *arena, const char **path);

/* A zeroed one has no child. */
struct launch {
	pid_t pid;
	int channel; /* to the child, until it is released */
	const char *name;
};

/* Forks a child that waits, and exits if the tracer goes first. `path` is from launch_find_command(). */
int launch_start(struct launch *launch, const char *path, char *const argv[]);
/* Lets the child exec, and gives 0 once it has. Otherwise reaps it, sets an error and gives 126 or 127. */
int launch_release(struct launch *launch);
/* Ends and reaps a child that was not released. Does nothing to any other. */
void launch_abort(struct launch *launch);
/* Waits for a released command, and gives its status as the shell does: 128+N after a signal. */
int launch_wait(struct launch *launch);
