/*
 * With --wall, the threads that are off the CPU already when the trace begins. No context switch will start their
 * waits, and they may never run. So we run the BPF stages for each of them, and copy any of its memory that BPF asks
 * for.
 */
#pragma once

#include "loader/loader.h"

/* Starts a wait for each thread in scope that has been off the CPU since then. A cgroup whose id is 0 is none. */
int sleepers_start_waits(struct loader *loader, const struct cgroup *cgroup, uint64_t since_ns);
