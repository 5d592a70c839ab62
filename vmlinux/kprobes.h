/* The kernel's types on the way from a BPF link to its kprobe. */
#pragma once

#include "kernel.h"

struct kprobe {
	unsigned long nmissed;
} RELOCATED;

struct kretprobe {
	struct kprobe kp;
	int nmissed;
} RELOCATED;

struct trace_probe {
	struct list_head list;
} RELOCATED;

struct trace_kprobe {
	struct kretprobe rp;
	struct trace_probe tp;
} RELOCATED;

struct trace_event_call {
	int flags;
} RELOCATED;

struct trace_probe_event {
	struct trace_event_call call;
	struct list_head probes;
} RELOCATED;

struct perf_event {
	struct trace_event_call *tp_event;
} RELOCATED;

struct bpf_perf_link {
	struct file *perf_file;
} RELOCATED;

struct fprobe {
	unsigned long nmissed;
} RELOCATED;

struct bpf_kprobe_multi_link {
	struct fprobe fp;
} RELOCATED;
