/* What keeps a machine from tracing at all. The kernel's own answer to most of these is only "Invalid argument". */
#pragma once

#include <stdbool.h>

struct obstacle {
	char cause[160];
	const char *needs;     /* a few words, for --check */
	const char *next_step; /* for an error */
};

/* Each gives false if it finds none. */
bool obstacle_in_permissions(struct obstacle *obstacle);
/* Those, and then the kernel's age, lockdown and BTF. `btf_path` is that of --btf, or NULL. */
bool obstacle_find(const char *btf_path, struct obstacle *obstacle);
/* After the kernel has refused a trace: if there is an obstacle, makes that the error. Gives -1. */
int obstacle_explain_refusal(const char *btf_path);
/* Whether this process has it, in its own user namespace. */
bool has_capability(int capability);
