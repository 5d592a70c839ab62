/* Which instructions of a BPF program can run, given its read-only data. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

/* The map with the settings, which is frozen. */
struct constants {
	int map;
	const void *bytes;
	size_t size;
};

/*
 * Sets `is_live` for those instructions of one function that can run. It may set it for more, but never for fewer than
 * the verifier reaches.
 */
void mark_live_code(const struct bpf_insn *code, size_t length, const struct constants *constants, bool *is_live);
