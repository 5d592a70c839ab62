/* The types that a cast can name: C's own, and those of --types, the target's files and the kernel. */
#pragma once

#include "probe/finder.h"

struct type_query {
	const char *name;
	struct target_file *file; /* the probed one, or NULL */
	unsigned pointer_size;	  /* of the program whose memory is read */
	bool is_in_kernel;	  /* so the kernel's types come before the program's */
	bool only_given;	  /* looks only in --types */
};

struct found_type {
	struct type *type; /* NULL if there is none */
	bool is_kernel_type;
	const char *error; /* why one that has the name cannot be used, or NULL */
};

/* Answers are remembered. */
const struct found_type *type_search(struct finder *finder, struct type_query query);
/* Says why type_search() found none. */
int fail_no_type(struct finder *finder, struct type_query query);
