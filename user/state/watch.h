/* Watched variables: found by name in the target's files, and read by BPF wherever the file is in each process. */
#pragma once

#include "state/source.h"

plan_source plan_watch;
/* Watches a variable that has been found. */
int watch_found(struct state_context *context, struct target_file *file, const struct argument *root,
		const struct value_spec *variable, unsigned pointer_size);
