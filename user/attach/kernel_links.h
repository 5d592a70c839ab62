/*
 * The four ways to attach to a kernel function. Each gives 0 or -errno. It adds its links to the attacher's, or leaves
 * nothing attached if it fails.
 */
#pragma once

#include "attach/attacher.h"

int link_with_fentry(struct attacher *attacher, const struct kernel_target *target);
int link_with_kprobes(struct attacher *attacher, const struct kernel_target *target);
int link_with_kprobe_multi(struct attacher *attacher, const struct kernel_target *const *targets, size_t count);
/* For a system call. This one gives -1, with an error. */
int link_with_tracepoints(struct attacher *attacher, const struct kernel_target *target);

/* The hits that a kprobe or kprobe_multi link has missed. Before Linux 6.7 only `misses_program` can read that. */
uint64_t kprobe_link_misses(int link, int misses_program);
