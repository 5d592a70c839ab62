/* One link for many uprobes in a file. libbpf 1.1 has no call for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct uprobe_batch {
	const char *path;
	const uint64_t *offsets, *semaphore_offsets, *cookies;
	uint32_t count;
	bool is_return;
	pid_t pid; /* 0 for any process */
};

/* Gives the link, or -errno. */
int uprobe_multi_link(int program, const struct uprobe_batch *batch);
