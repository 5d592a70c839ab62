/* Raises in each process the semaphores that the kernel would raise in the wrong place. semaphores.c says why. */
#pragma once

#include "attach/uprobes.h"
#include "follow/gaps.h"

/* Set the first four, and leave the rest zero. */
struct semaphores {
	struct uprobes *uprobes;
	struct link_cleanup *cleanup;
	struct targets *targets;
	struct gaps *gaps;
	struct hashmap processes; /* by pid */
	struct link_set kept;	  /* of threads that have ended; children may still depend on these staying open */
	bool links_every_child;
};

/* For a process that has just relocated the file. */
int semaphores_raise(struct semaphores *semaphores, pid_t pid, const struct plan_file *file);
/* For one that is running freely, and may be about to relocate it. */
int semaphores_raise_when_relocated(struct semaphores *semaphores, pid_t pid, const struct plan_file *file);
/* For one that is held at that site. It does nothing unless the site is one of the reload guard's. */
void semaphores_lower(struct semaphores *semaphores, pid_t pid, uint32_t site);
/* Whether semaphores_raise() has been called for that process and file. */
bool semaphores_were_raised(const struct semaphores *semaphores, pid_t pid, const struct plan_file *file);

/* False if the child may have been born too early to inherit them. `scanned_ns` is when the initial scan ended. */
bool semaphores_take_fork(struct semaphores *semaphores, const struct pk_control_event *event, uint64_t scanned_ns);
/* Gives a child links of its own, if it needs them. */
void semaphores_protect_child(struct semaphores *semaphores, pid_t pid);
void semaphores_take_exec(struct semaphores *semaphores, pid_t pid);
void semaphores_take_thread_exit(struct semaphores *semaphores, const struct pk_control_event *event);
void semaphores_take_exit(struct semaphores *semaphores, pid_t pid);

/* Moves to `links` those that are, or may be, in that file. */
void semaphores_release_file(struct semaphores *semaphores, const struct plan_file *file, struct link_set *links);
/* Moves all its links there, and forgets every process. It then needs no freeing. */
void semaphores_release_all(struct semaphores *semaphores, struct link_set *links);
