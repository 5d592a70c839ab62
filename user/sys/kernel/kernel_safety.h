/* Which kernel functions to leave alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/set.h"

/* Why a probe on this function could hang or crash the machine; NULL for most. */
const char *kernel_function_danger(const char *name);
/* Whether BPF's maps and helpers call it. A probe there would count the tracer's work, or wait for its own lock. */
bool kernel_function_serves_bpf(const char *name);
bool kernel_function_never_returns(const char *name);

/* The functions that ftrace can hook, as tracefs lists them. A zeroed one is ready, and loads at first use. */
struct ftrace_sites {
	struct set sites;
	bool is_loaded, is_by_address;
};

/* Whether the list is known to lack the function. False when tracefs cannot be read. */
bool ftrace_sites_lack(struct ftrace_sites *sites, const char *symbol, uint64_t address);
void ftrace_sites_free(struct ftrace_sites *sites);
