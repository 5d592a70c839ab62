#include "sys/proc/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hashmap.h"

#define KERNEL_THREAD_FLAG 0x00200000	       /* PF_KTHREAD */
#define EXITING_FLAG 0x00000004		       /* PF_EXITING */
#define INITIAL_PID_NAMESPACE_INODE 0xeffffffc /* PROC_PID_INIT_INO */

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_MEMORY_SIZE = 23
};

struct task {
	pid_t parent;
	bool is_kernel_thread, is_exiting;
	bool has_memory; /* an exiting thread loses it before it becomes a zombie */
};

static bool read_entry(pid_t pid, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, text, size - 1);
	close(fd);
	if (length <= 0)
		return false;
	text[length] = '\0';
	return true;
}

static bool read_task(pid_t tid, struct task *task)
{
	unsigned long long fields[STAT_MEMORY_SIZE + 1];
	char text[1024];

	if (!read_entry(tid, "stat", text, sizeof(text)))
		return false;
	/* The comm before it may hold anything, brackets too. */
	char *next = strrchr(text, ')');
	if (!next || strlen(next) < strlen(") S"))
		return false;
	next += strlen(") S");
	for (int field = STAT_STATE + 1; field <= STAT_MEMORY_SIZE; field++)
		fields[field] = strtoull(next, &next, 10);
	task->parent = (pid_t)fields[STAT_PARENT];
	task->is_kernel_thread = fields[STAT_FLAGS] & KERNEL_THREAD_FLAG;
	task->is_exiting = fields[STAT_FLAGS] & EXITING_FLAG;
	task->has_memory = fields[STAT_MEMORY_SIZE] != 0;
	return true;
}

/* The number in a column of a line of /proc/PID/status, or in its last column if it has fewer; else -1. */
static long status_number(pid_t pid, const char *key, int column)
{
	char path[64], *line = NULL;
	size_t capacity = 0;
	long number = -1;

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	FILE *status = fopen(path, "re");
	if (!status)
		return -1;
	while (number < 0 && getline(&line, &capacity, status) > 0) {
		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		char *next = line + strlen(key);
		for (int i = 0; i <= column && *next == '\t'; i++)
			number = strtol(next, &next, 10);
	}
	free(line);
	fclose(status);
	return number;
}

static void list_numbered(const char *folder, struct arena *arena, pid_list *pids)
{
	DIR *entries = opendir(folder);

	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid > 0)
			vec_push(arena, pids, pid);
	}
	closedir(entries);
}

int process_check(pid_t pid)
{
	long group = status_number(pid, "Tgid:", 0);
	char comm[COMM_SIZE];
	struct task task;

	if (group < 0 || !read_task(pid, &task))
		return fail_system_hint("find its pid with: pgrep -a NAME", "no process %d", pid);
	process_comm(pid, comm);
	if (group != pid) {
		error_set(STATUS_BAD_INPUT, "%d (%s) is a thread of process %ld", pid, comm, group);
		return fail_hint("trace the process with -p %ld, or this thread alone with -t %d", group, pid);
	}
	if (task.is_kernel_thread) {
		error_set(STATUS_BAD_INPUT, "%d (%s) is a kernel thread, which runs no program", pid, comm);
		return fail_hint("trace the kernel functions that it calls with: functrace -t %d", pid);
	}
	if (process_live_thread(pid) < 0)
		return fail_system_hint("it is a zombie, listed only until its parent waits for it",
					"process %d (%s) has exited", pid, comm);
	return 0;
}

pid_t process_of_thread(pid_t tid)
{
	long group = status_number(tid, "Tgid:", 0);

	if (group <= 0)
		return fail_system_hint("list a process's threads with: ps -T -p PID", "no thread %d", tid);
	return (pid_t)group;
}

const char *process_comm(pid_t pid, char comm[COMM_SIZE])
{
	char text[COMM_SIZE + 1];

	if (!read_entry(pid, "comm", text, sizeof(text)))
		strcpy(text, "?\n");
	size_t length = strnlen(text + 1, COMM_SIZE - 1);
	memcpy(comm, text, length);
	comm[length] = '\0';
	return comm;
}

static bool thread_is_alive(pid_t tid)
{
	struct task task;

	return read_task(tid, &task) && !task.is_exiting && (task.has_memory || task.is_kernel_thread);
}

pid_t process_live_thread(pid_t pid)
{
	struct arena arena = { 0 };
	pid_list tids = { 0 };
	pid_t found = -1;

	if (thread_is_alive(pid))
		return pid;
	process_threads(pid, &arena, &tids);
	for (size_t i = 0; i < tids.count && found < 0; i++)
		if (thread_is_alive(tids.items[i]))
			found = tids.items[i];
	arena_free(&arena);
	return found;
}

bool process_identity(pid_t pid, pid_t *inner_pid, uid_t *user)
{
	long innermost = status_number(pid, "NStgid:", INT_MAX - 1);
	long effective = status_number(pid, "Uid:", 1);

	if (effective < 0)
		return false;
	*inner_pid = innermost > 0 ? (pid_t)innermost : pid;
	*user = (uid_t)effective;
	return true;
}

void process_threads(pid_t pid, struct arena *arena, pid_list *tids)
{
	char folder[64];

	snprintf(folder, sizeof(folder), "/proc/%d/task", pid);
	list_numbered(folder, arena, tids);
}

void process_list_all(struct arena *arena, pid_list *pids)
{
	list_numbered("/proc", arena, pids);
}

/* From each parent's pid to a pid_list. /proc/PID/task/TID/children is optional, and skips some while others exit. */
static void index_children(struct arena *arena, struct hashmap *children)
{
	pid_list all = { 0 };
	struct task task;

	process_list_all(arena, &all);
	vec_each(pid, &all) {
		if (!read_task(*pid, &task))
			continue;
		void **siblings = hashmap_slot(children, &task.parent, sizeof(task.parent));
		if (!*siblings)
			*siblings = arena_new(arena, pid_list);
		vec_push(arena, (pid_list *)*siblings, *pid);
	}
}

void process_descendants(pid_t pid, struct arena *arena, pid_list *pids)
{
	struct arena scratch = { 0 };
	struct hashmap children = { 0 };
	size_t next = pids->count;

	index_children(&scratch, &children);
	for (pid_t parent = pid;; parent = pids->items[next++]) {
		/* Removed, as pids that were reused during the scan could form a loop. */
		const pid_list *found = hashmap_remove(&children, &parent, sizeof(parent));
		for (size_t i = 0; found && i < found->count; i++)
			vec_push(arena, pids, found->items[i]);
		if (next == pids->count)
			break;
	}
	hashmap_free(&children);
	arena_free(&scratch);
}

bool process_read(pid_t pid, uint64_t address, void *buffer, size_t size)
{
	struct iovec local = { buffer, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t length = process_vm_readv(pid, &local, 1, &remote, 1, 0);

	if (length < 0 && errno == ESRCH)
		length = process_vm_readv(process_live_thread(pid), &local, 1, &remote, 1, 0);
	return length == (ssize_t)size;
}

int process_open_pidfd(pid_t pid)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	return fd < 0 ? fail_system("cannot watch process %d: %s", pid, strerror(errno)) : fd;
}

int pid_namespace_find(struct pid_namespace *namespace)
{
	char self[32] = "";
	struct stat status;

	/* NSpid has one column for each namespace from that of /proc down to ours. */
	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 || strtol(self, NULL, 10) != getpid() ||
	    status_number(getpid(), "NSpid:", 0) != status_number(getpid(), "NSpid:", INT_MAX - 1))
		return fail_system_hint("mount one for it, as `unshare --mount-proc` and `nsenter --mount` do",
					"/proc is missing, or is not that of this pid namespace");
	/* A kernel built without pid namespaces has no such file. */
	namespace->inode = stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : INITIAL_PID_NAMESPACE_INODE;
	namespace->is_initial = namespace->inode == INITIAL_PID_NAMESPACE_INODE;
	return 0;
}
