/* The Go programs in a trace, whose threads work for one goroutine after another. */
#pragma once

#include "state/source.h"

/* Lets BPF find the goroutines of a file that has Go's runtime. Fails if that runtime is not known. */
int add_go_runtime(struct state_context *context, struct target_file *file);
/* Makes the marks, phases and gates that have been planned follow goroutines. */
void follow_goroutines(struct state_context *context);
