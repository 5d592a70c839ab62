/* The CPU's debug registers, as perf events that trap at each store to a word. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum inheritance {
	INHERIT_NEVER,
	INHERIT_THREADS,
	INHERIT_ALL, /* new threads and children */
};

struct breakpoint {
	uint64_t address;
	unsigned size;
	enum inheritance inheritance;
	uint64_t sig_data, config; /* the kernel only keeps these, for BPF to read */
};

/* Gives a disabled event, which the thread's exec removes; or -errno. */
int breakpoint_open(const struct breakpoint *breakpoint, pid_t tid);
/* The stores that it has trapped, with those of its inherited copies. */
uint64_t breakpoint_count(int event);
/* Watches a word of our own, to see that the machine can, and times a store. -1, with an error. */
int breakpoint_measure(uint64_t *store_ns);
