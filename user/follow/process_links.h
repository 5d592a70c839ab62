/* The links that probe the libraries of one process, and that follow it from thread to thread. */
#pragma once

#include "records.h"
#include "target/targets.h"

struct engine;

struct library_links {
	const struct plan_file *file;
	descriptor_list links;
	descriptor_list installers; /* run nothing, and only keep the breakpoints in for `links` */
	bool is_multi;
	uint64_t made_ns;
};

struct process_links {
	pid_t pid;
	pid_t anchor;		 /* the thread that the links were made for; 0 until there are any */
	uint64_t anchor_exit_ns; /* set while an exec that has ended that thread is under way */
	struct arena arena;
	VEC(struct library_links) libraries;
};

bool is_probed_per_process(const struct engine *engine, const struct plan_file *file);

/* Probes each library that has no links in this process yet. A process that has gone is no error. */
int process_links_attach(struct engine *engine, struct process_links *process);
/* For a PK_CONTROL_THREAD_EXIT or a PK_CONTROL_THREAD_REPLACED. */
void process_links_take_thread_exit(struct engine *engine, struct process_links *process,
				    const struct pk_control_event *notice);
/* Says whether the new program started without the probes, which it has now. */
bool process_links_take_exec(struct engine *engine, struct process_links *process);
/* Appends the links of one file, or of all for NULL, and forgets them. */
void process_links_release(struct process_links *process, const struct plan_file *file, struct arena *arena,
			   descriptor_list *released);
