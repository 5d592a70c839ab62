/* A program's relocated code, from which copies are loaded. */
#pragma once

#include <linux/bpf.h>
#include <stddef.h>
#include <stdint.h>

struct program_template {
	const char *name;
	struct bpf_insn *code;
	size_t length;
	void *functions, *lines; /* BTF's records of them */
	uint32_t function_count, function_size, line_count, line_size;
	struct bpf_insn *blank; /* NULL if it has none */
};
