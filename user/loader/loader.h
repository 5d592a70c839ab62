/* The BPF object of one trace: opened, sized for the plan, and loaded. */
#pragma once

#include <pthread.h>

#include "loader/classifier.h"
#include "loader/kept_maps.h"
#include "loader/programs.h"
#include "loader/result_maps.h"
#include "plan/plan.h"
#include "records.h"

/* The descriptors of the maps that user space touches after the load. */
struct maps {
	int sites, fetches, tests, tokens, parts, images, syscalls, labels, scope;
	int meta, totals, buckets, extremes, stacks, events, control_events;
	int scratches, spans, image_biases, sleepers, copies, stored_values, otel_keys;
	int departures, peeked, look_buffer, wait_memos;
	int table_files, table_pages, table_rules;
};

/* libbpf's descriptions of the maps that can be pinned. Before the load, each can be given a map that we made. */
struct result_map_models {
	struct bpf_map *meta, *totals, *buckets, *stacks, *python;
};

/* Set `plan`, and leave the rest zero. Only loader.c writes the fields. */
struct loader {
	const struct plan *plan;
	struct arena arena;
	struct pk_settings settings;   /* the plan's, with the facts of this machine */
	struct probekit_bpf *skeleton; /* until the load */
	size_t control_ring_size, table_page_room;
	int kernel_types; /* a file of BTF, which is open from loader_open() to loader_load() */
	bool has_kernel_types;
	size_t site_room, fetch_room, probe_room; /* in the tables, with what later files may add */

	/* These are valid after the load. */
	struct programs programs;
	struct maps maps;
	struct kept_maps kept;
	struct python_maps python_maps;
	struct classifier_maps classifier_maps;
	volatile struct pk_control *control;
	struct pk_return_calibration *return_calibration;
	pthread_mutex_t copies_lock; /* for whoever runs a program that uses `copies` and control->wanted_copy */
};

/* Opens the object and sizes its maps. The kernel has none of it yet. */
int loader_open(struct loader *loader);
struct result_map_models loader_result_map_models(const struct loader *loader);
/* Makes the maps. Each program is loaded later, when it is first needed. */
int loader_load(struct loader *loader);
/* It may follow a failure of either step, or neither step. */
void loader_close(struct loader *loader);

struct result_maps loader_result_maps(const struct loader *loader);
/* Whether BPF is still recording a hit. */
bool loader_has_hit_under_way(const struct loader *loader);
/* A bit for each row of the filter that compared the state, and never matched. */
uint64_t loader_unmatched_states(const struct loader *loader);
