/* Where BPF finds a tracepoint's fields and arguments. bpf/tracepoint.h puts them there. */
#pragma once

#include "probe/point.h"

/* Whether it is one of the scheduler's that wake a task, which is their first argument. */
bool tracepoint_wakes_task(const struct tracepoint *tracepoint);

/* These fill in point->arguments, and give true: there are no others. */
bool declare_fields(struct finder *finder, struct point *point);
bool declare_raw_arguments(struct finder *finder, struct point *point);
/* A system call's __syscall_nr is like a local variable: it has no number, and is not shown unless it is asked for. */
void declare_syscall_number(struct finder *finder, const struct point *point, argument_list *locals);
