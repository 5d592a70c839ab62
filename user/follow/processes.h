/* Which files are probed in which processes. It owns the links of the plan's uprobes. */
#pragma once

#include <sys/queue.h>

#include "follow/file_guards.h"
#include "follow/initial_scan.h"
#include "follow/process_links.h"
#include "loader/table_maps.h"
#include "planner/planner.h"

struct process {
	struct process_links links;
	uint64_t probed_ns; /* when it first got its links; 0 until then */
	bool is_waiting;    /* it is a new child in the queue */
	TAILQ_ENTRY(process) in_queue;
};

/* Set the pointers, leave the rest zero, and call processes_init(). */
struct processes {
	const struct plan *plan;
	struct uprobes *uprobes;
	struct semaphores *semaphores;
	struct initial_scan *scan;
	struct file_guards *guards;
	struct gaps *gaps;
	/* A file that turns up during the trace goes through these. */
	struct planner *planner;
	struct table_maps *tables;
	struct live_schema *schema;

	struct hashmap by_pid;
	struct hashmap attached_files; /* from a plan_file to the link_set of its probes for any process */
	TAILQ_HEAD(, process) waiting_children;
};

void processes_init(struct processes *processes);
/* Moves all their links to `links`, and forgets every process. The files still count as attached. */
void processes_release_all(struct processes *processes, struct link_set *links);
/* Call processes_release_all() first. */
void processes_free(struct processes *processes);

/* Whether this plan needs to hear of forks, execs and exits. */
bool processes_need_events(const struct plan *plan);
/* Attaches the plan's files. `launched` is a child that has yet to exec, or 0. */
int processes_attach(struct processes *processes, const pid_list *members, pid_t launched);
/* Call it once the trace is live. It finds what was loaded after the plan was made, while no thread could be held. */
int processes_look_again(struct processes *processes);
/* If the trace watches for files: plans and attaches those that are new in the process. */
int processes_look_for_new_files(struct processes *processes, pid_t pid);

/* NULL unless it is followed. */
struct process *processes_find(const struct processes *processes, pid_t pid);
/* Puts a new child in the queue, unless it is known. */
void processes_add_child(struct processes *processes, pid_t pid);
/* Probes a child at once, wherever it is in the queue. */
void processes_probe_child(struct processes *processes, struct process *child);
/* False if no child is waiting, or it must go on waiting. */
bool processes_probe_next_child(struct processes *processes);
bool processes_have_waiting_children(const struct processes *processes);
uint64_t processes_count_waiting_children(const struct processes *processes);
/* For one that has ended. */
void processes_remove(struct processes *processes, pid_t pid);

/* Returns once no process has a probe in the file. */
void processes_close_file(struct processes *processes, const struct plan_file *file);
int processes_reopen_file(struct processes *processes, const struct plan_file *file);
