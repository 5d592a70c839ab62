/* Takes the probes off a file before it is overwritten. */
#pragma once

#include "follow/processes.h"

/* Set the first four, and leave the rest zero. */
struct overwrites {
	const struct loader *loader;
	struct file_guards *guards;
	struct processes *processes;
	struct gaps *gaps;
	uint64_t next_check_ns;
	bool is_stopped;
};

/* A writer may be waiting for this. */
void overwrites_serve(struct overwrites *overwrites);
/* Whether that is due again soon, though no descriptor will say so. */
bool overwrites_await_writer(const struct overwrites *overwrites);
/* Serves them once more as the trace stops. A writer that comes later is still served, but spoils no result. */
void overwrites_stop(struct overwrites *overwrites);
