/* Finds the file with a build ID, for stacks that outlive their processes. */
#pragma once

#include "base/set.h"
#include "probekit/pinned.h"
#include "symbolize/module.h"

/* Set `modules`, and leave the rest zero. IDs are padded with zeros, as the kernel gives them. */
struct build_ids {
	struct modules *modules;
	struct arena arena;
	struct hashmap candidates, found;
	struct set files_seen;
	uint64_t scan_ns;
};

void build_ids_free(struct build_ids *ids);
void build_ids_add_hint(struct build_ids *ids, const __u8 id[PROBEKIT_BUILD_ID_SIZE], const char *path);
/* `pid` once had it mapped. Where there is no such file, the module is empty, and its path is the ID in hex. */
struct module *build_ids_find(struct build_ids *ids, const __u8 id[PROBEKIT_BUILD_ID_SIZE], pid_t pid);
