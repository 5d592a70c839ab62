/*
 * A request worked out into plain data: where to attach, the tables that BPF runs, and how to read what it sends. Only
 * the planner writes it. It owns nothing: its memory and the files that it names last as long as the planner does.
 */
#pragma once

#include "plan/schema.h"
#include "python_stack.h"
#include "sys/kernel/tracepoints.h"
#include "target/targets.h"

/* Room that is kept for what turns up in files that are loaded later. */
#define LATE_SITES 16384
#define LATE_PROBES 1024
#define LATE_FETCHES 32768

#define NO_SITE UINT32_MAX
#define NO_IMAGE UINT32_MAX

struct uprobe {
	uint64_t offset, semaphore_offset;
	uint32_t site;
	bool is_return;
};

typedef VEC(struct uprobe) uprobe_list;

/* What is to be done in one file. */
struct plan_file {
	struct target_file *target;
	uint32_t image; /* its row of `images` if a watched variable is in it, else NO_IMAGE */
	uprobe_list uprobes;

	/* These are never hit, and only raise a semaphore. They go in each process once it has relocated the file. */
	uprobe_list semaphore_uprobes;
	uint32_t relocated_site; /* holds a process at that moment; NO_SITE if none can */
	/*
	 * Sites with no instruction of their own, which hold a process while those uprobes are closed. NO_SITE if the
	 * file can safely be loaded again with them attached.
	 */
	uint32_t before_exec_site, before_unload_site;
};

/* The entry and return sites of a kernel function, which must share a back end. */
struct kernel_target {
	const struct kernel_function *function;
	VEC(uint32_t) sites;
};

enum tracepoint_route {
	ROUTE_RAW,	     /* the raw tracepoint, which gives its arguments */
	ROUTE_PERF_EVENT,    /* the trace event, which gives its record */
	ROUTE_SYSCALL_TABLE, /* the raw tracepoint of all system calls */
};

struct tracepoint_site {
	const struct tracepoint *tracepoint;
	uint32_t site;
	enum tracepoint_route route;
	uint16_t words;		/* a bit for each argument, or word of the record, that it reads */
	bool is_for_woken_task; /* and not for the running one, which wakes it */
};

struct plan_label {
	struct pk_label_key key;
	const char *name;
};

struct plan {
	const struct request *request;

	struct pk_settings settings;
	VEC(struct pk_site) sites;
	VEC(struct pk_fetch) fetches;
	VEC(struct pk_test) tests;
	VEC(struct pk_token) tokens;
	VEC(struct pk_part) parts;
	VEC(struct plan_label) labels;
	VEC(struct pk_image) images;
	VEC(struct pk_python_file) interpreters;
	const struct classifier_file *classifier; /* or NULL */
	uint32_t pair_count, unfinished_site;

	VEC(struct plan_file *) files; /* those with uprobes or a watched variable */
	VEC(struct kernel_target) kernel_targets;
	VEC(struct tracepoint_site) tracepoints;
	const char *cell_names[PK_MAX_CELLS]; /* of the watchpoint that each of settings.cells serves */
	uint32_t thread_start_site;	      /* holds each new thread until its thread-locals are watched */
	bool has_watchpoint_in_library;
	bool watches_for_files;
	bool is_complete; /* the settings are fixed. Sites, fetches, probes and files may still be added */

	struct schema schema;
};

static inline bool plan_has_kernel_probes(const struct plan *plan)
{
	return plan->kernel_targets.count || plan->tracepoints.count;
}

/* The exact --wall. */
static inline bool plan_times_waits(const struct plan *plan)
{
	return plan->settings.has_off_cpu && !plan->settings.has_looks;
}

/* NULL if there is nothing to do in it. */
static inline const struct plan_file *plan_file_of(const struct plan *plan, const struct target_file *target)
{
	vec_each(file, &plan->files)
		if ((*file)->target == target)
			return *file;
	return NULL;
}

static inline bool plan_has_uprobes_in(const struct plan *plan, const struct target_file *target)
{
	const struct plan_file *file = plan_file_of(plan, target);

	return file && file->uprobes.count;
}
