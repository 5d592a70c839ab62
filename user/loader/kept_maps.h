/*
 * libbpf's description of a loaded object takes over a megabyte, and is of no more use. But closing it closes the maps,
 * whose descriptors' numbers are written into the programs' templates. So the maps are kept under the same numbers.
 */
#pragma once

#include "base/vec.h"

struct probekit_bpf;

/* A zeroed one is empty. */
struct kept_maps {
	VEC(int) descriptors;
	struct probekit_bpf__bss *globals;
};

/*
 * Destroys the skeleton, and keeps its maps and its BTF. No other thread may open a file meanwhile. On failure it gives
 * -errno, and the skeleton stays.
 */
int kept_maps_take(struct kept_maps *kept, struct probekit_bpf **skeleton, struct arena *arena);
void kept_maps_close(struct kept_maps *kept);
