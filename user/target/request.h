/* What the user asked for, parsed but not yet looked up. */
#pragma once

#include "lang/filter.h"
#include "lang/probe.h"
#include "lang/value.h"
#include "sys/kernel/perf.h"
#include "sys/proc/process.h"
#include "tables.h"

#define DEFAULT_STRING_LENGTH 256
#define MAX_STRING_LENGTH 8192

enum state_source_kind {
	STATE_WATCH,
	STATE_MARK,
	STATE_PHASES, /* every --phase and --phases together: the innermost of them all */
	STATE_CLASSIFIER,
	STATE_TAG,
};

struct state_source {
	enum state_source_kind kind;
	struct value_spec variable;
	struct mark_spec mark;
	const char *name; /* a classifier's path, or a tag's key */
};

enum unwind {
	UNWIND_AUTO,
	UNWIND_FRAME_POINTER,
	UNWIND_DWARF,
	UNWIND_TABLE,
};

enum python_frames {
	PYTHON_AUTO,
	PYTHON_ON,
	PYTHON_OFF,
};

enum backend {
	BACKEND_AUTO,
	BACKEND_FENTRY,
	BACKEND_KPROBE,
	BACKEND_SYSCALL,
	BACKEND_KPROBE_MULTI,
};

/* How a user function's return is seen. */
enum return_method {
	RETURNS_AUTO,
	RETURNS_KERNEL,
	RETURNS_INSTRUCTIONS,
};

struct request {
	/* Scope */
	pid_list pids, tids;
	const char *cgroup;
	char *const *command;
	bool has_timing_command; /* one is launched, but only to set the length of the trace */
	bool no_follow, waits, waits_for_children, is_exact;
	string_list files;

	/* Probes */
	probe_list probes, excluded;
	string_list provider_files, debug_folders;
	bool probes_inlined;
	enum return_method returns;
	bool stays_at_entry;
	enum backend backend;
	uint64_t max_functions, max_uprobes;
	const char *btf_path;

	/* Values and the filter */
	value_list printed;
	string_list type_files;
	const struct application *application; /* or NULL */
	bool adds_stack;
	uint64_t string_length;
	const char *filter_text;
	const struct filter *filter;

	/* Gates */
	probe_list starts, stops, withins;
	enum pk_gate_reach gate_reach;

	/* Spans */
	bool spans, graphs;
	probe_list ends;
	value_list match; /* the key at both ends, or at the start and then at the end */
	uint64_t slowest, max_spans;
	enum pk_unfinished unfinished;

	/* Totals */
	bool totals;
	value_list keys;
	const struct value_spec *sum, *hist;
	uint64_t max_keys, interval_ns;

	/* State */
	VEC(struct state_source) state_sources;
	VEC(struct phase_spec) phases;
	string_list phase_providers;
	const char *labels_path;

	/* Sampling */
	const struct perf_counter *sampled; /* NULL unless this is a profile */
	uint64_t frequency, period;	    /* one of them is 0 */
	bool wall;
	uint32_t look_permille;		     /* of a CPU, that --wall=sample may take; 0 with the exact --wall */
	bool wants_places;		     /* by the format: see `place` in struct frame */
	bool wants_whole_stacks, wants_leaf; /* by the format of a profile */
	enum unwind unwind;
	enum python_frames python;

	uint64_t event_limit, buffer_size;
	const char *pin_folder;
	bool detaches, shares_pins;
	const char *record_path;
	uint64_t keep_ns;
};

static inline bool request_names_processes(const struct request *request)
{
	return request->pids.count || request->tids.count || request->command;
}

/* Whether BPF marks the descendants of the process whose end is the end of the trace. */
static inline bool request_tracks_descendants(const struct request *request)
{
	return !request->no_follow && request_names_processes(request) != request->has_timing_command;
}

/* Whether libraries are. */
static inline bool request_probes_per_process(const struct request *request)
{
	return request_names_processes(request) && !request->is_exact && !request->detaches;
}

static inline bool request_streams(const struct request *request)
{
	return !request->totals || request->slowest;
}
