/* The four ways to attach to a kernel function. Each gives 0 or -errno, and leaves nothing attached if it fails. */
#pragma once

#include "engine/parts.h"

int link_with_fentry(struct engine *engine, const struct kernel_target *target);
int link_with_kprobes(struct engine *engine, const struct kernel_target *target);
int link_with_kprobe_multi(struct engine *engine, const struct kernel_target *const *targets, size_t count);
/* The system call is traced once the tracepoints are attached. Says in `sides` whether entry and exit need one. */
int list_for_tracepoints(struct engine *engine, const struct kernel_target *target, bool sides[2]);
