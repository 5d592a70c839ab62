/* The copies of a semaphore in a process, which has one in each mapping of the semaphore's page of the file. */
#pragma once

#include "plan/plan.h"

struct semaphore_copies {
	size_t writable;
	size_t zero;   /* of the writable ones */
	size_t probed; /* read-only ones with a breakpoint in their first byte */
};

struct semaphore_copies semaphore_copies_count(pid_t pid, const struct plan_file *file, uint64_t offset);
/* Returns once the breakpoints of the file's semaphore uprobes have left the process, or after a second or so. */
void semaphore_copies_await_removal(pid_t pid, const struct plan_file *file);
