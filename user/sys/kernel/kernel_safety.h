/* Which kernel functions to leave alone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/hashmap.h"

/* Why a probe on this function could hang or crash the machine; NULL for most. */
const char *kernel_function_danger(const char *name);
/* Whether BPF's maps and helpers call it. A probe there would count the tracer's work, or wait for its own lock. */
bool kernel_function_serves_bpf(const char *name);
bool kernel_function_never_returns(const char *name);

/* The functions that have a call site for ftrace, where tracefs tells. A zeroed one is ready, and loads at first use.
 */
struct ftrace_sites {
	struct hashmap sites;
	bool is_loaded, is_by_address;
};

/* False too when tracefs cannot be read. */
bool ftrace_sites_lack(struct ftrace_sites *sites, const char *symbol, uint64_t address);
void ftrace_sites_free(struct ftrace_sites *sites);
