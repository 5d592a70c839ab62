/*
 * Running processes, through /proc. A process outlives its main thread, whose entries in /proc are then empty,
 * so everything here goes through a thread that is still alive.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

#define COMM_SIZE 16

typedef VEC(pid_t) pid_list;

/* Fails, with the reason, unless `pid` is a live user process: not missing, a zombie, a kernel thread or a tid. */
int process_check(pid_t pid);
/* The pid that a thread belongs to; -1, with an error, if there is no such thread. */
pid_t process_of_thread(pid_t tid);

/* The rest set no error unless they say so, as a process may go at any moment. */

/* Gives `comm`, which is "?" if the process has gone. */
const char *process_comm(pid_t pid, char comm[COMM_SIZE]);
/* The pid itself while the main thread lives; -1 if no thread does. */
pid_t process_live_thread(pid_t pid);
/* The pid as the process itself sees it, and its effective user. */
bool process_identity(pid_t pid, pid_t *inner_pid, uid_t *user);

/* Each appends. Descendants come after their parents, and do not include `pid`. */
void process_threads(pid_t pid, struct arena *arena, pid_list *tids);
void process_descendants(pid_t pid, struct arena *arena, pid_list *pids);
void process_list_all(struct arena *arena, pid_list *pids);

/* Whether all `size` bytes were read. */
bool process_read(pid_t pid, uint64_t address, void *buffer, size_t size);
/* A descriptor that polls as readable once all threads have exited; -1, with an error. */
int process_open_pidfd(pid_t pid);

struct pid_namespace {
	uint64_t inode;
	bool is_initial;
};

/* Our own. Fails if /proc is missing or shows another namespace, whose pids would name the wrong processes. */
int pid_namespace_find(struct pid_namespace *namespace);
