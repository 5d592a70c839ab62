/*
 * With --wall, the threads that are off the CPU already when the trace begins. No context switch will start their
 * waits, and they may never run. So we run the BPF stages for each of them, and copy any of its memory that BPF asks
 * for.
 */
#pragma once

#include "loader/loader.h"

typedef VEC(struct pk_sleeper) sleeper_list;

/* Appends the threads that exist now. A cgroup whose id is 0 is none. */
int sleepers_list(struct loader *loader, const struct cgroup *cgroup, enum pk_task_list wanted, struct arena *arena,
		  sleeper_list *list);
/* Runs a program for another thread, again and again until it has all of that thread's memory that it asks for. */
int sleepers_run(struct loader *loader, enum program_kind kind, pid_t tid, const uint64_t *arguments,
		 size_t argument_count);
/* Starts a wait for each thread in scope that has been off the CPU since then. */
int sleepers_start_waits(struct loader *loader, const struct cgroup *cgroup, uint64_t since_ns);
