/* Ranges of a process's addresses that hold code, and lists of them. */
#pragma once

#include "symbolize/module.h"

enum region_kind {
	REGION_FILE,
	REGION_ANONYMOUS,
	REGION_UPROBES, /* the kernel's trampolines */
};

struct region {
	uint64_t start, end, offset;
	uint64_t from_ns, until_ns;
	uint64_t read_ns;      /* when /proc showed it; 0 if the kernel reported it as it was mapped */
	struct module *module; /* of a REGION_FILE */
	enum region_kind kind;
	bool is_reused; /* other code has been at these addresses */
};

/* A zeroed one is empty. Free `items`. */
struct region_array {
	struct region *items;
	size_t count, capacity;
};

/* Puts `added` regions in the place of `removed` ones. */
void regions_splice(struct region_array *array, size_t first, size_t removed, const struct region *regions,
		    size_t added);

/* The rest are for a list that is in the order of addresses, and disjoint. */

/* The index of the region that holds the address, or else of the next one. */
size_t regions_find(const struct region_array *array, uint64_t address);
/* Whether the list has the same code at all of the region's addresses. */
bool regions_contain(const struct region_array *array, const struct region *region);
/* Takes a range out of the region at `index`, which overlaps it. Gives the index of the first region after the cut. */
size_t regions_cut(struct region_array *array, size_t index, uint64_t start, uint64_t end);
