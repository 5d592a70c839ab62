/* The perf events that BPF programs are attached to. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

typedef VEC(int) descriptor_list;

struct perf_counter {
	const char *name;
	uint32_t type;
	uint64_t config;
	bool is_clock; /* its period is in nanoseconds */
	bool is_software;
};

/* By perf's name for it. NULL, with an error that offers near matches. */
const struct perf_counter *perf_counter_named(const char *name);

/*
 * Fills an empty list with one disabled sampler for each online CPU, for all processes: every `period` events, or, if
 * that is 0, `frequency` times a second. On failure none stays open.
 */
int perf_open_samplers(const struct perf_counter *counter, uint64_t frequency, uint64_t period, struct arena *arena,
		       descriptor_list *samplers);

/* These give a descriptor or -errno, and set no error. A `pid` of -1 is any process. */
int perf_open_uprobe(const char *path, uint64_t offset, uint64_t semaphore_offset, bool is_return, pid_t pid);
/* With no symbol, `offset` is an address. */
int perf_open_kprobe(const char *symbol, uint64_t offset, bool is_return);
/* For all processes on one CPU; -ENODEV if that is offline. */
int perf_open_on_cpu(struct perf_event_attr *attributes, int cpu);
/* For one thread on any CPU; 0 is the caller. */
int perf_open_on_thread(struct perf_event_attr *attributes, pid_t tid);
/* One more than the highest number that a CPU can have. */
int perf_cpu_limit(void);
