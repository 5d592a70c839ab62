/* What keeps a machine from tracing at all. The kernel's own answer to most of these is only "Invalid argument". */
#pragma once

#include <stdbool.h>

struct obstacle {
	char cause[160];
	const char *needs;     /* a few words, for --check */
	const char *next_step; /* for an error */
};

/* Fails, with an error that names the privilege, unless tracing programs can be loaded. */
int obstacle_check_permission(void);
/* Looks at permissions, the kernel's age, lockdown and BTF; false if all is well. `btf_path` is --btf's, or NULL. */
bool obstacle_find(const char *btf_path, struct obstacle *obstacle);
/* After the kernel has refused a trace: if there is an obstacle, makes that the error. Gives -1. */
int obstacle_explain_refusal(const char *btf_path);
/* Whether this process has it, in its own user namespace. */
bool has_capability(int capability);
