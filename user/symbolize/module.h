/* The files that stacks run through, shared by all the processes that map them, with what is known of each address. */
#pragma once

#include "base/hashmap.h"
#include "symbolize/code_site.h"
#include "symbolize/jit_hints.h"
#include "symbolize/python_files.h"
#include "sys/proc/mappings.h"

/* A zeroed one is empty. */
struct modules {
	struct arena arena;
	struct hashmap by_identity;
	struct kept_names names;
	struct python_files python;
	struct jit_hints jit_hints;
	VEC(struct module *) all, open;
	uint64_t use_count;
};

void modules_free(struct modules *modules);
/* A copy of the text that lasts as long as `modules`. */
const char *modules_keep_name(struct modules *modules, const char *text);

/* Opens the file of a mapping, while it can still be reached, and reads nothing yet. Also takes the vDSO. */
struct module *module_of_mapping(struct modules *modules, pid_t pid, const struct mapping *mapping);
/* Takes over an open file. It may be only the debug file of the module, or NULL for one that was not found. */
struct module *module_of_file(struct modules *modules, const char *path, struct binary *file);

const char *module_path(const struct module *module);
/* The mtime of the file as it was opened, in nanoseconds since the epoch; 0 if it never was. */
int64_t module_modified_ns(const struct module *module);
/* Never NULL: what cannot be told is left zero. */
const struct code_site *module_code_at(struct modules *modules, struct module *module, uint64_t offset,
				       bool needs_rule);
/* See python_frozen_line(). The strings last as long as `modules`. */
bool module_frozen_line(struct modules *modules, struct module *module, uint64_t code, uint32_t instruction,
			struct source_line *line);
