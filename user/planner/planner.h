/* What the parts of the planner share. Nothing outside user/plan includes this. */
#pragma once

#include "binary/code/code.h"
#include "plan/plan.h"
#include "value/access.h"

enum slot_kind {
	SLOT_VALUE,
	SLOT_OPERAND, /* a word or string in the filter, which is a number where it names an enumerator or a value */
	SLOT_IP_TEST, /* whether the function's name matches */
	SLOT_WEIGHT,
};

enum slot_purpose {
	FOR_SHOWING = 1 << 0,
	FOR_KEY = 1 << 1,
	FOR_ARITHMETIC = 1 << 2, /* a sum, a histogram or a length */
	FOR_FILTER = 1 << 3,
};

/* A value that was asked for. It has the same slot in the events of every probe. */
struct slot {
	enum slot_kind kind;
	unsigned purposes;
	const struct value_spec *value;
	const struct filter *comparison;
	uint8_t related; /* the slot of a text's length, or of an operand's left side */

	/* What the sites have made of it so far. */
	bool is_valid_somewhere, is_text_somewhere, is_signed_somewhere, is_untyped_somewhere;
	struct column first_column;
	const char *first_error;
	uint32_t max_text;
};

enum use_kind {
	USE_START,
	USE_STOP,
	USE_WITHIN,
	USE_MARK,
	USE_PHASE_START,
	USE_PHASE_END,
	USE_PROVIDER_PHASES,
	USE_TRACE,
	USE_END,
};

/* A probe with the part that it plays. They are planned in the order of their kinds. */
struct use {
	enum use_kind kind;
	struct probe_spec probe;
	uint32_t number; /* of the mark or phase */
	const struct value_spec *value;
	bool was_found;
};

/* A site before its instruction is chosen. */
struct draft {
	struct point point;
	uint64_t registers; /* that its fetches read */
	uint32_t next_here; /* another site at this place, plus one */
};

struct planner {
	struct plan *plan;
	const struct request *request;
	struct finder *finder;
	struct arena *arena;

	VEC(struct use) uses;
	VEC(struct slot) slots;
	uint8_t key_slots[PROBEKIT_MAX_KEYS];
	VEC(uint8_t) printed_slots;
	VEC(const struct filter *) comparisons; /* one for each row of the filter */
	uint64_t slots_from_start;
	uint32_t most_slots, most_fetches, most_text;

	VEC(struct draft) drafts;
	size_t placed_count;
	struct hashmap sites_by_place, probes_by_name, gate_points, traced_points, phase_points, phases_by_name,
		exits_by_function; /* also, by the file alone, its hazards and its relocations */
	struct hashmap marker_addresses, labelled_values;
	size_t unreadable_warnings;
	string_list stepped_spans; /* the probes whose durations hold a single step */
	const char *first_skip;	   /* the error, should every probe be skipped */
	bool has_told_of_companion;
	bool is_running; /* the first plan is complete, and the settings are fixed */

	uint32_t phase_label_set, mark_label_sets[PK_MAX_MARKS], label_set_count;
	label_list file_labels;
	uint32_t state_size, mark_text_lengths[PK_MAX_MARKS];
};

/* slots.c: the values that were asked for */
int slots_collect(struct planner *planner);
/* Each gives the slot, or -1. */
int slot_for_value(struct planner *planner, const struct value_spec *value, enum slot_purpose purpose);
int slot_add(struct planner *planner, struct slot slot);
int slot_of_source(const struct planner *planner, enum value_source source);
/* Fails for a value that no probe has. */
int slots_check(struct planner *planner);

/* fetches.c: how one value is read at one point */
struct reading {
	struct pk_fetch fetch;
	struct column column;
	const char *unreadable; /* why, if the fetch is from nowhere */
	bool is_untyped;	/* all 64 bits of a register, though the program may use only 32 */
	bool has_length;
	struct pk_fetch length; /* of a counted string, which needs a slot of its own */
};

int read_value(struct planner *planner, struct point *point, const struct value_spec *value, struct reading *reading);
int read_argument(struct planner *planner, struct point *point, size_t index, struct reading *reading);
/* For where a negative int would change an answer without being seen. */
void warn_of_untyped(const char *name);
/* Appends a fetch that is not for a slot, after that of its length, and gives its index, or -1. */
int64_t add_lone_fetch(struct planner *planner, uint32_t site, struct point *point, const struct value_spec *value,
		       uint32_t max_length, struct column *column);
uint32_t add_fetch(struct planner *planner, uint32_t site, struct pk_fetch fetch);

/* site_values.c: all that a site reads */
int plan_start_values(struct planner *planner, uint32_t site, struct point *point, struct point *end);
int plan_end_values(struct planner *planner, uint32_t site, struct point *point);

/* sites.c */
/* A site at the point that does not play any of `excluded` yet; it is given `roles`. */
uint32_t site_for(struct planner *planner, const struct point *point, uint32_t roles, uint32_t excluded);
/* Plus one, or 0: the first site at the point's entry, or at its return. */
uint32_t first_site_at(const struct planner *planner, const struct point *point, bool is_return);
uint32_t probe_named(struct planner *planner, const char *name);
/* Says whether the point was in the set under that tag, and adds it if asked. */
bool point_set_has(struct hashmap *set, const struct point *point, uint32_t tag, bool adds);

/* returns.c: how a user function's return can be seen without harm */
struct return_instruction {
	struct target_file *file;
	uint64_t address;
};

struct return_plan {
	bool uses_instructions;
	const char *risk; /* why they could not be used, if the kernel's probe is not shown to be safe either */
	VEC(struct return_instruction) instructions;
	bool is_shared;	    /* some are a tail-called function's, so a hit there may end another call */
	bool leaves_file;   /* some are in another file */
	const char *callee; /* the first such function, if it has a name */
};

/* NULL, with an error, if there is no way. */
const struct return_plan *plan_return(struct planner *planner, const struct point *point);
/*
 * For a gate, a mark or a phase. A library's probes can miss a new process's first hits, which would leave the gate or
 * the state wrong with no counter to show it, so these keep to the function's own file.
 */
const struct return_plan *plan_steering_return(struct planner *planner, const struct point *point);

/* call_helpers.c */
void pair_returns_with_calls(struct planner *planner);
/* For a span's start whose instruction is single-stepped. Gives whether the step could be kept out of the span. */
bool exclude_single_step(struct planner *planner, uint32_t start);

/* placement.c: the instructions and kernel functions for the sites that have none yet */
int place_sites(struct planner *planner);
void plan_loader_hook(struct planner *planner, struct target_file *file);
/* A site where the file has just been relocated; -1 if it has no such place. */
int64_t site_at_init(struct planner *planner, struct target_file *file, uint32_t roles);
bool is_marker_address(struct planner *planner, struct target_file *file, uint64_t address);
void note_file(struct planner *planner, struct target_file *file);

/* carriers.c and companions.c: semaphores that a marker's own probe does not raise */
void add_carrier(struct planner *planner, uint32_t site, const struct marker_site *marker);
/* Fails where that, or the marker itself, is known to harm the program. */
int raise_companion(struct planner *planner, uint32_t site, const struct marker_site *marker);

/* foresight.c: the programs that a launched command's words name, other than itself */
void foresee_programs(struct planner *planner, file_list *programs);
/* Has them wait at their start until their libraries are probed. */
void hold_foreseen_programs(struct planner *planner, const file_list *programs);

/* uses.c and traced.c */
int uses_collect(struct planner *planner);
int use_apply(struct planner *planner, struct use *use, point_list *points);
int trace_points(struct planner *planner, const struct use *use, point_list *points);
int end_spans_at(struct planner *planner, struct point *point, uint32_t pair, bool ends_own_call);
/* Appends the markers that close the one at `start`, and gives the name that they share, or NULL. */
const char *find_end_markers(struct planner *planner, const struct point *start, point_list *ends);
int gate_within(struct planner *planner, const struct point *point);
int plan_sampling(struct planner *planner);

/* filter_table.c */
int filter_table_build(struct planner *planner);
int filter_table_check(struct planner *planner);
/* For `-f 'ip == sys_close'`: appends the functions that the filter names, if it can pass no other. */
void filter_selected_functions(struct planner *planner, probe_list *probes);

/* state.c and watch.c */
int state_plan(struct planner *planner);
uint32_t phase_named(struct planner *planner, const char *name);
/* `fetch` is what gives the numbers. */
int add_labels(struct planner *planner, uint32_t set, const label_list *labels, const struct pk_fetch *fetch);
struct pk_part *add_part(struct planner *planner, enum pk_part_kind kind, char joiner);
int watch_variable(struct planner *planner, const struct value_spec *variable);
/* Watches every annotation of the target. */
int watch_annotations(struct planner *planner);

/* settings.c */
int settings_derive(struct planner *planner);
