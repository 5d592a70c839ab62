/*
 * Which processes count. The scope is a bitmap over all pids, which BPF shares with us. We set the bits of the first
 * processes. From then on BPF keeps it up to date by itself, at the scheduler's fork, exec and exit tracepoints.
 */
#pragma once

#include "attach/attacher.h"

/* Set the first two, and leave the rest zero. */
struct scope {
	struct attacher *attacher;
	pid_t launched; /* a child that joins the scope at its exec, or 0 */
	struct arena arena;
	pid_list members; /* the processes that were in scope when it was attached */
	struct pk_scope_bits *bits;
};

/* `first` are the processes that the plan found. With `wants_events`, BPF tells us of each fork, exec and exit. */
int scope_attach(struct scope *scope, const pid_list *first, bool wants_events);
void scope_close(struct scope *scope);

/* For a command that only times a trace of the whole machine or a cgroup: its descendants get the bit too. */
void scope_mark_process(struct scope *scope, pid_t pid);
/* A bit outlasts its process, until a fork reuses the pid. It needs no lock. */
bool scope_is_marked(const struct scope *scope, pid_t pid);
