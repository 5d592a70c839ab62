/* The files with carriers (see carriers.c) whose links must be closed before a process loads them again. */
#pragma once

#include "target/targets.h"

/* The sites have no instruction of their own. follow/reload_guard.c puts them in each process. */
struct reload_sites {
	const struct target_file *file;
	uint32_t before_exec, before_unload;
};

struct plan;

/* NULL if the file can safely be loaded again with its carriers attached. */
const struct reload_sites *plan_reload_sites(const struct plan *plan, const struct target_file *file);
