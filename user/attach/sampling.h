/* Samples on the CPU, and with --wall the time off it. The first three do nothing for a trace that does not need them.
 */
#pragma once

#include "attach/attacher.h"

int sampling_attach(struct attacher *attacher);
/* Call it once the trace is live. It starts the waits of the threads that are off the CPU already. */
int sampling_start(struct attacher *attacher, const struct cgroup *cgroup);
/* Adds to the totals the time so far of each thread that is off the CPU. */
void sampling_flush(const struct attacher *attacher);
/* The same from a map and a program, as a detached pin has them. */
void sampling_flush_waits(int spans, int flush_program);
