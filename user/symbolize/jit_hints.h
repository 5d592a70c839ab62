/* Says how to get names for generated code, where a runtime that we know has written no map of it. */
#pragma once

#include <sys/types.h>

#include "base/hashmap.h"

/* A zeroed one is empty. */
struct jit_hints {
	struct hashmap runtimes; /* by pid */
	unsigned given;		 /* a bit for each runtime */
};

/* Notes the runtime that a process has, if this file is one. */
void jit_hints_note_file(struct jit_hints *hints, pid_t pid, const char *path);
/* For a process that has a frame in generated code, and no map. Warns once for each runtime. */
void jit_hints_give(struct jit_hints *hints, pid_t pid);
void jit_hints_free(struct jit_hints *hints);
