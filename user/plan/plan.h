/* A request worked out into plain data: where to attach, the tables that BPF runs, and how to read what it sends. */
#pragma once

#include "plan/schema.h"
#include "probe/points.h"
#include "probe/semaphore_uprobes.h"

/* Room that is kept for what turns up in files that are loaded later. */
#define LATE_SITES 16384
#define LATE_PROBES 1024
#define LATE_FETCHES 32768

/* A value that an event shows. */
struct shown_value {
	uint8_t slot;
	struct column column;
};

/* What the events of a site show. */
struct view {
	bool is_return;	  /* it is stored as a span, but was asked for as the return alone */
	bool may_overlap; /* its spans need not nest within their thread */
	string_list names;
	VEC(struct shown_value) values;
};

/* The entry and return sites of a kernel function, which must share a back end. */
struct kernel_target {
	const struct kernel_function *function;
	VEC(uint32_t) sites;
};

struct plan_label {
	struct pk_label_key key;
	const char *name;
};

struct plan {
	struct arena arena;
	const struct request *request;
	struct finder finder;

	struct pk_settings settings;
	VEC(struct pk_site) sites;
	VEC(struct pk_fetch) fetches;
	VEC(struct pk_test) tests;
	VEC(struct pk_token) tokens;
	VEC(struct pk_part) parts;
	VEC(struct plan_label) labels;
	VEC(struct pk_image) images;
	uint32_t pair_count;
	uint32_t plain_roles; /* of all sites, if uprobes can run the pipeline in one piece; else 0 */

	file_list files; /* those with uprobes or a watched variable */
	VEC(struct kernel_target) kernel_targets;
	VEC(struct reload_sites) reload_sites;
	bool watches_for_files;

	struct schema schema;
	VEC(struct view) views;

	struct planner *planner;
};

/* NULL, with an error. Nothing has then been attached or launched. */
struct plan *plan_make(const struct request *request);
void plan_free(struct plan *plan);

/* While it watches for files: plans what is new in a process. Sites, fetches, probes and files are only ever added. */
int plan_look_at_process(struct plan *plan, pid_t pid);
/* Fails if a marker that was waited for has never turned up. */
int plan_check_all_found(const struct plan *plan);
