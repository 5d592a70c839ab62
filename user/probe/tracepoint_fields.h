/* Where BPF finds a tracepoint's fields and arguments. bpf/tracepoint.h puts them there. */
#pragma once

#include "probe/point.h"

/* Whether it is one of the scheduler's that wake a task, which is their first argument. */
bool tracepoint_wakes_task(const struct tracepoint *tracepoint);

/* These fill in point->arguments, and give true: there are no others. */
bool declare_fields(struct finder *finder, struct point *point);
bool declare_raw_arguments(struct finder *finder, struct point *point);
/* A field that is not shown unless it is asked for. */
bool find_hidden_field(struct finder *finder, struct point *point, const char *name, struct argument *found);
