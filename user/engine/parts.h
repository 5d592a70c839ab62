/* What the parts of the engine share. Nothing outside user/engine includes this. */
#pragma once

#include <sys/queue.h>

#include "attach/link_reaper.h"
#include "attach/sampling.h"
#include "engine/engine.h"
#include "loader/programs.h"
#include "records.h"

enum backend_in_use {
	USES_UPROBES = 1 << 0,
	USES_FENTRY = 1 << 1,
	USES_KPROBE_MULTI = 1 << 2,
	USES_KPROBES = 1 << 3,
	USES_SYSCALL_TRACEPOINTS = 1 << 4,
	USES_PERF_EVENTS = 1 << 5,
};

/* The descriptors of the maps that user space touches after the load. */
struct maps {
	int sites, fetches, tests, tokens, parts, images, syscalls, labels, scope;
	int meta, totals, buckets, extremes, stacks, events, control_events;
	int scratches, spans, image_biases, sleepers, copies;
};

struct progress {
	const volatile sig_atomic_t *stopping;
	uint64_t next_report_ns;
};

/* Of processes that have ended. Each may cost 100 ms at the end of the trace. */
#define MAX_RETIRED_LINKS 32

struct carriers {
	struct hashmap bearers; /* by pid */
	descriptor_list retired;
	bool links_every_child;
};

struct engine {
	struct arena arena;
	struct planner *planner;
	const struct plan *plan;
	struct targets *targets;
	struct pk_settings settings; /* the plan's, with the facts of this machine */
	struct schema schema;	     /* the plan's, with the marks of what could not be probed */
	const struct request *request;
	pid_t launched;

	struct probekit_bpf *skeleton;
	volatile struct pk_control *control;
	struct programs programs;
	struct maps maps;
	size_t site_room, fetch_room, probe_room;
	size_t sites_stored, fetches_stored, labels_stored;
	struct pk_scope_bits *scope;
	struct ring *events, *notices;
	struct pin *pin;
	struct overwrites *overwrites;

	descriptor_list links;	      /* all but those for one process */
	descriptor_list kprobe_links; /* those of `links` that count their own misses */
	int misses_program;	      /* reads those counts; a trace has kprobes or kprobe_multi, never both */
	size_t slow_links;	      /* those that have been made of the kinds that detach one at a time */
	struct link_reaper *reaper;
	uint64_t missed_before_start, missed;
	unsigned backends;
	struct progress progress;
	struct hashmap skipped_sites;
	const char *first_skip;
	size_t skips_reported;

	struct hashmap processes;      /* by pid */
	struct hashmap attached_files; /* to a descriptor_list of its links for any process */
	struct hashmap refused_instructions;
	TAILQ_HEAD(, process) waiting_children;
	descriptor_list retired_links;
	struct carriers carriers;
	const char *late_library; /* the first that is probed in each child */
	bool is_behind, is_stopped;
	uint64_t caught_up_ns;
	uint64_t processes_untraced, children_missed, programs_unsearched;
};

/* engine.c */
/* One process that cannot be followed does not end the trace of the others. */
void engine_count_if_untraced(struct engine *engine, int failed);
/* Moves them to those that are closed at the end. */
void engine_take_links(struct engine *engine, descriptor_list *links);

/* Brings engine->schema up to date with the plan, and gives it. */
struct schema *engine_update_schema(struct engine *engine);

/* object.c: the BPF object */
int object_load(struct engine *engine);
void object_close(struct engine *engine);

/* tables.c: the plan's tables in their maps */
/* Stores what has been added since the last call. */
int tables_store(struct engine *engine);

/* attach.c: what every kind of probe needs while it is attached */
int attach_tracepoint(struct engine *engine, enum program_kind kind, const char *name);
/* Takes over `event`, which may be -errno. Gives the link, or -errno. */
int attach_to_perf_event(int program, int event, uint64_t cookie);
/* For a refusal that is not about one probe. */
int fail_to_attach(const char *what, int cause);
/* Shows progress once attaching has become slow. False if the user has asked to stop. */
bool attach_goes_on(struct engine *engine, size_t done, size_t count);
/* The error says why the site cannot be attached. Fails unless the trace makes sense without it. */
int skip_site(struct engine *engine, uint32_t site, bool is_reported);
/* Marks the probes that have no site left, and fails if that is all of them. */
int settle_skipped_probes(struct engine *engine);

/* scope.c: which processes count */
int scope_attach(struct engine *engine, pid_list *members);
void scope_close(struct engine *engine);

/* uprobes.c: the probes of one file */
struct uprobe_target {
	struct target_file *file;
	pid_t pid;	    /* 0 for any process */
	pid_t anchor;	    /* a live thread of it */
	bool only_installs; /* the breakpoints and the semaphores: a hit does nothing */
};

/* Whether one link will take all the probes. */
bool uprobes_use_multi(struct uprobe_target target);
/* Appends the links. A process that has gone is no error. */
int uprobes_attach(struct engine *engine, struct uprobe_target target, const uprobe_list *uprobes, struct arena *arena,
		   descriptor_list *links);
/* Empties the list, and returns once the probes are gone. */
void uprobes_close_now(struct engine *engine, descriptor_list *links);

/* Skips the instructions that the kernel would refuse in silence, when a process comes to map the file. */
int uprobes_try_doubtful(struct engine *engine, const struct plan_file *file);
/* Warns if the process in which the file was found has no breakpoint. */
void uprobes_check_they_took(struct engine *engine, const struct plan_file *file);

/* carriers.c: the semaphores that are raised in each process */
/* For a process that has just relocated the file. */
int carriers_raise(struct engine *engine, pid_t pid, const struct plan_file *file);
/* For one that is held at that site, if it is one of the reload guard's. */
void carriers_lower(struct engine *engine, pid_t pid, uint32_t site);
/* For one that may be about to relocate it. */
int carriers_catch_up(struct engine *engine, pid_t pid, const struct plan_file *file);
/* False if the child may have been born too early to inherit them. */
bool carriers_take_fork(struct engine *engine, const struct pk_control_event *notice);
/* Gives a child links of its own, if it needs them. */
void carriers_protect_heir(struct engine *engine, pid_t pid);
void carriers_take_exec(struct engine *engine, pid_t pid);
void carriers_take_thread_exit(struct engine *engine, const struct pk_control_event *notice);
void carriers_take_exit(struct engine *engine, pid_t pid);
/* Appends the links that are, or may be, in that file. */
void carriers_release_file(struct engine *engine, const struct plan_file *file, struct arena *arena,
			   descriptor_list *links);
void carriers_give_up_links(struct engine *engine);

/* catch_up.c: the load addresses and semaphores of processes that are running already */
int catch_up_with(struct engine *engine, pid_t pid, bool raises_semaphores);
int catch_up_with_all(struct engine *engine, const pid_list *members);

/* processes.c: which files are probed in which processes */
bool processes_need_notices(const struct engine *engine);
int processes_attach(struct engine *engine, const pid_list *members);
/* For the files that were loaded after the plan was made, while no thread was held yet. */
int processes_look_again(struct engine *engine);
int processes_take_notice(struct engine *engine, const struct pk_control_event *notice);
/* False if no child is waiting, or it must go on waiting. */
bool processes_probe_next_child(struct engine *engine);
uint64_t processes_count_unprobed(const struct engine *engine);
/* Returns once no process has a probe in the file. */
void processes_close_file(struct engine *engine, const struct plan_file *file);
int processes_reopen_file(struct engine *engine, const struct plan_file *file);
/* Empties the list. The links, which must have no more work to do, are closed when that delays nothing. */
void processes_retire_links(struct engine *engine, descriptor_list *links);
/* Moves their links to the engine's own. */
void processes_give_up_links(struct engine *engine);

/* kernel_probes.c and kernel_links.c */
int kernel_probes_attach(struct engine *engine);
uint64_t kernel_probes_missed(const struct engine *engine);
uint64_t kprobe_link_misses(int link, int misses_program);

/* sampling.c */
int sampling_attach(struct engine *engine);

/* sleepers.c */
/* Starts a wait for each thread in scope that has been off the CPU since then. */
int sleepers_start_waits(struct engine *engine, uint64_t since_ns);
