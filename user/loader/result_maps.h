/* The maps that hold results, whether a running trace or a pinned one owns them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "probekit/pinned.h"

/* See bpf/stack/python.h. All zeros in a trace that takes no Python frames. */
struct python_maps {
	struct pk_python_files *files; /* NULL for a reader of a pin */
	int records;
	size_t ring_size; /* of `records` */
	bool is_pinned;	  /* `records` is then a hash map of pieces */
};

/* A map that the trace does not have is -1. */
struct result_maps {
	int meta, totals, buckets, extremes, stacks;
	struct python_maps python;
	bool totals_are_by_probe; /* an array with a value for each CPU, in place of a hash */
};

/* For a map with a value for each CPU, it is called with each of them. */
typedef void map_visitor(void *context, const void *key, const void *value);

/* Visits each entry. Those that are added meanwhile may be left out. -1, with an error. */
int result_map_visit(int map, map_visitor *visit, void *context);
/* Visits each key, with no value. */
void result_map_visit_keys(int map, size_t key_size, map_visitor *visit, void *context);
bool result_map_find(int map, const void *key, void *value);
void result_map_remove(int map, const void *key);
int result_maps_counters(const struct result_maps *maps, struct probekit_counters *counters);
