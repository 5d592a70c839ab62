/* Tells BPF which files hold a Python interpreter. BPF then finds them in each process by itself. */
#pragma once

#include "base/set.h"
#include "binary/python/interpreter.h"

/* Set `shared`, and leave the rest zero. With a NULL one, nothing is done. */
struct python_files {
	volatile struct pk_python_files *shared; /* in BPF's memory */
	struct set seen;
};

/* Looks at a file that a process has mapped. The descriptor stays the caller's. */
void python_files_consider(struct python_files *files, int fd, const char *path);
/* Looks at those that a command is likely to run, so that even its first stacks have Python frames. */
void python_files_expect(struct python_files *files, char *const *command);
/* Looks for interpreters in every running process. */
void python_files_find_all(struct python_files *files);
void python_files_free(struct python_files *files);
