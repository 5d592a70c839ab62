/* The links that probe the libraries of one process, and that follow it from thread to thread. */
#pragma once

#include "attach/uprobes.h"
#include "follow/gaps.h"

struct library_links {
	const struct plan_file *file;
	struct link_set links;
	struct link_set installers; /* run nothing, and only keep the breakpoints in for `links` */
	bool is_multi;
	uint64_t made_ns;
};

/* Set the first three, and leave the rest zero. */
struct process_links {
	struct uprobes *uprobes;
	struct gaps *gaps;
	pid_t pid;
	pid_t attach_tid;	     /* the thread that the links were made for; 0 until there are any */
	uint64_t attach_tid_exit_ns; /* set from that thread's end until the links have moved */
	bool has_moved;		     /* an attach tid has exited since the last exec */
	struct arena arena;
	VEC(struct library_links) libraries;
};

bool is_probed_per_process(const struct plan *plan, const struct plan_file *file);

/* Probes each library that has no links in this process yet. A process that has gone is no error. */
int process_links_attach(struct process_links *process);
/* For a PK_CONTROL_THREAD_EXIT or a PK_CONTROL_THREAD_REPLACED. */
void process_links_take_thread_exit(struct process_links *process, const struct pk_control_event *event);
/* Says whether the new program started without the probes, which it has now. */
bool process_links_take_exec(struct process_links *process);
/* Moves the links of one file, or of all for NULL, to `released`. */
void process_links_release(struct process_links *process, const struct plan_file *file, struct link_set *released);
