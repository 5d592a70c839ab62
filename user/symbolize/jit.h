/* Names for generated code, from the /tmp/perf-PID.map that JIT compilers write for perf. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

/* The `file` of a frame that a map has named. */
#define JIT_FILE "[jit]"

struct jit_symbol {
	uint64_t start, end;
	const char *name;
	size_t line;	/* code is replaced, so a later line wins */
	uint64_t reach; /* the highest end among the sorted symbols up to this one */
};

/* A zeroed one is empty. */
struct jit_symbols {
	struct arena arena;
	VEC(struct jit_symbol) all;
	size_t sorted_count;
};

/* Adds the lines "START SIZE NAME", and skips others. Gives the bytes used: a line that has not ended is left. */
size_t jit_symbols_parse(struct jit_symbols *symbols, const char *text, size_t size);
const struct jit_symbol *jit_symbols_find(struct jit_symbols *symbols, uint64_t address);

struct jit_map;

/*
 * Finds the way to a process's map, which then holds after its exit. If it has gone already, `user` is taken to have
 * been its user. A file last written before `start_ns` is some earlier process's.
 */
struct jit_map *jit_map_new(pid_t pid, uid_t user, uint64_t start_ns);
/* It then takes one more jit_map_free(). */
void jit_map_share(struct jit_map *map);
void jit_map_free(struct jit_map *map);
/* Reads what the file has gained. */
void jit_map_refresh(struct jit_map *map);
/* Whether no refresh has found a file. */
bool jit_map_is_missing(const struct jit_map *map);
/* The symbol lasts until the next call on the map, and its name until the next refresh. */
const struct jit_symbol *jit_map_find(struct jit_map *map, uint64_t address);
