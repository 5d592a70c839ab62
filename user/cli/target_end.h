/* Tells when the target has ended: the launched command if there is one, else all the named processes or threads. */
#pragma once

#include "target/request.h"

struct target_end {
	const struct request *request;
	int watcher; /* polls as readable when a process has ended; -1 if there is none to wait for */
	size_t running;
	descriptor_list processes;
	bool watches_threads;
};

int target_end_open(struct target_end *end, const struct request *request, pid_t launched, struct arena *arena);
void target_end_close(struct target_end *end);
/* Threads have no descriptor to poll, so with those, ask now and then. */
bool target_has_ended(struct target_end *end);
