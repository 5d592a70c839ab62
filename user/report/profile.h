/* stateprof's view of a table. */
#pragma once

#include "plan/schema.h"
#include "report/table.h"

/*
 * The table's first key is the state, as text. Any --by keys follow, and the last key may be a stack. Rows of any probe
 * but OFF_CPU_PROBE are samples: `sum` is nanoseconds for a clock, else the estimated number of events.
 */
struct profile {
	const struct table *table;
	const char *event;  /* "cpu-clock", "page-faults" */
	bool is_clock;	    /* else `event` is also the unit */
	bool has_off_cpu;   /* --wall */
	bool has_stack;	    /* the last key is a stack */
	bool is_by_stack;   /* and the user asked for it, so text and JSON show it as a key */
	uint64_t sample_ns; /* a second over the frequency: formats with one unit weigh time off the CPU by it */
	size_t top;	    /* how many groups text and JSON show; 0 for all */
};

struct profile_weight {
	uint64_t samples, off_cpu_count;
	wide_int amount, off_cpu_ns;
};

struct profile_function {
	const struct frame *frame; /* NULL with no stack; without a function, it stands for all such in its file */
	wide_int weight;	   /* samples, or nanoseconds off the CPU */
};

typedef VEC(struct profile_function) profile_function_list;

/* A state, with one value of each --by key. */
struct profile_group {
	const struct cell *keys; /* NULL for the other row */
	struct profile_weight weight;
	profile_function_list functions, waits; /* the innermost frames of its samples and its waits, heaviest first */
};

struct profile_groups {
	size_t key_count;
	VEC(struct profile_group) groups; /* heaviest first, on and off the CPU together; the other row last */
	struct profile_weight total;	  /* includes what `top` left out */
	struct omitted omitted;
	struct profile_weight omitted_weight; /* of those same groups, with their waits */
	struct arena arena;
};

bool row_is_off_cpu(const struct row *row);
/* The result points into the profile's table. */
void profile_group(const struct profile *profile, struct profile_groups *result);
void profile_groups_free(struct profile_groups *groups);
