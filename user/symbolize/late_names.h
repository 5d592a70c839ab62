/*
 * Generated code that had no name when it was sampled. A JVM writes its map only when it is asked to, or as it exits,
 * so those frames are looked up once more for the final report.
 */
#pragma once

#include "report/table.h"
#include "symbolize/jit.h"
#include "symbolize/jit_hints.h"

/* A zeroed one is empty. */
struct late_names {
	struct arena arena;
	struct hashmap by_file;
};

/* Keeps the map, and gives the `file` for a frame in it, whose offset is its address. NULL if too many are kept. */
const char *late_names_expect(struct late_names *names, pid_t pid, struct jit_map *map);
/* Frees the table, and gives one in which those frames have the names that their maps now have. */
struct table *late_names_apply(struct late_names *names, struct jit_hints *hints, struct table *table);
void late_names_free(struct late_names *names);
