/* The start of the function that holds an address, by its record in .eh_frame, which stripping leaves. */
#pragma once

#include "binary/code/ranges.h"

/* A zeroed one is empty. It is filled only for a file that has no search table of its own, such as a static program. */
struct function_bounds {
	struct arena arena;
	VEC(struct code_range) ranges;
	bool was_read;
};

bool function_start_at(const struct binary *file, struct function_bounds *known, uint64_t address, uint64_t *start);
void function_bounds_free(struct function_bounds *known);
