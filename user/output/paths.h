/* A table as paths from a root to a leaf, for the formats that draw stacks. */
#pragma once

#include "output/escape.h"
#include "report/profile.h"

enum step_kind {
	STEP_KEY,
	STEP_USER,
	STEP_KERNEL,
	STEP_NOTE, /* stands for frames that are not there */
};

struct step {
	enum step_kind kind;
	const char *key_name;	   /* of STEP_KEY */
	const struct frame *frame; /* of STEP_USER and STEP_KERNEL */
	size_t start, length;	   /* of its name in the path's `names`: escaped, and never empty */
};

/* Keys come first, and then frames from the outermost inwards. */
struct path {
	VEC(struct step) steps;
	struct buffer names;
	uint64_t count;
	wide_int sum;
	bool is_off_cpu;
};

/* Set the first three fields, and zero the rest. */
struct path_walk {
	const struct table *table;
	const struct profile *profile; /* NULL for plain totals */
	enum dialect dialect;

	size_t next_row;
	bool names_probes;
	struct path path;
	struct arena arena;
};

/*
 * One path a row with hits, and one for all that --top left out. Totals of several probes have the probe as their
 * first key. At the end it returns NULL, having freed the walk.
 */
const struct path *path_next(struct path_walk *walk);
/* Whether a path with this weight can be drawn. Warns of one below zero. */
bool weight_is_drawable(wide_int weight);
