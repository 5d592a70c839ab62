/* The running kernel's tracepoints: the trace events of tracefs, and the raw ones of BTF. Makes no bpf() call. */
#pragma once

#include "sys/kernel/event_format.h"
#include "sys/kernel/kernel_functions.h"

struct tracepoint {
	const char *group; /* NULL for a raw one */
	const char *name;
	const char *obstacle; /* why it cannot be traced, or NULL */

	/* A trace event. */
	struct event_format format;
	int syscall_number; /* of syscalls:sys_enter_NAME or sys_exit_NAME; else NOT_A_SYSCALL */
	bool is_syscall_exit;

	/* A raw one. */
	const char *module; /* NULL in the kernel proper */
	uint32_t prototype; /* its id in BTF */
};

typedef VEC(struct tracepoint) tracepoint_list;

/* Appends the trace events that match both globs, sorted. No match is an error that offers near names. */
int tracepoints_find(const char *group, const char *name, struct arena *arena, tracepoint_list *found);
/* Whether some group matches the glob. False too if tracefs cannot be read. */
bool tracepoint_group_exists(const char *group);

/* The same for raw tracepoints. `module` is a glob, "vmlinux", or NULL for everywhere. */
int raw_tracepoints_find(struct kernel_catalogue *catalogue, const char *module, const char *name, struct arena *arena,
			 tracepoint_list *found);
/* Parameter N is in slot N. Their names are NULL where BTF has none. */
void raw_tracepoint_signature(struct kernel_catalogue *catalogue, const struct tracepoint *tracepoint,
			      struct arena *arena, struct kernel_signature *signature);

/* Appends the one of that exact name, if there is one, from the same group or module as `known`. */
void tracepoint_find_sibling(struct kernel_catalogue *catalogue, const struct tracepoint *known, const char *name,
			     struct arena *arena, tracepoint_list *found);

/* Whether it can fire while one of our own programs holds a lock of the kernel's: see bpf/tracepoint.h. */
bool tracepoint_may_fire_under_lock(const struct tracepoint *tracepoint);
