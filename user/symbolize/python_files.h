/* Tells BPF of the Python interpreters that turn up during a trace. BPF then finds them in each process by itself. */
#pragma once

#include "base/set.h"
#include "binary/python/interpreter.h"

/* Set `shared`, and leave the rest zero. With a NULL one, nothing is done. */
struct python_files {
	struct pk_python_files *shared; /* in BPF's memory, which only reads it */
	struct set seen;
};

/* Looks at a file that a process has mapped. The descriptor stays the caller's. */
void python_files_consider(struct python_files *files, int fd, const char *path);
void python_files_free(struct python_files *files);
