/* Sites that no user names: they tell the tracer what a process is loading, or only carry a semaphore. */
#pragma once

#include "probe/sites.h"

/* A site where the file has just been relocated; NO_SITE if it has no such place. */
uint32_t hook_init(struct sites *sites, struct target_file *file, uint32_t roles);
/* If the file is a dynamic loader, holds each thread that changes its process's set of libraries. */
void hook_loader(struct sites *sites, struct target_file *file);
/* If the file is glibc, holds each new thread before its first code; otherwise gives NO_SITE. */
uint32_t hook_thread_start(struct sites *sites, struct target_file *file);
/* A new site that holds a thread, at an instruction that is chosen in each process. */
uint32_t hook_anywhere(struct sites *sites);
