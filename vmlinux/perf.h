/* The kernel's perf events, as far as watchpoints need them. */
#pragma once

#include "kernel.h"

struct perf_event_attr {
	__u64 config, bp_addr, sig_data;
} RELOCATED;

struct perf_event___breakpoint {
	struct list_head event_entry;
	struct perf_event_attr attr;
} RELOCATED;

struct perf_event_context {
	struct list_head event_list;
} RELOCATED;

struct bpf_perf_event_data_kern {
	struct perf_event___breakpoint *event;
} RELOCATED;

struct task_struct___one_context {
	struct perf_event_context *perf_event_ctxp;
} RELOCATED;

/* Before Linux 6.2, a task has one context for hardware counters, and a second for all other events. */
struct task_struct___two_contexts {
	struct perf_event_context *perf_event_ctxp[2];
} RELOCATED;
