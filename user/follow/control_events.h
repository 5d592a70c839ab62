/*
 * BPF sends a control event, on a ring of its own, for each fork, exec, exit and hold in scope. This reads them, and
 * has the other parts bring each process's probes up to date. Only a hold (see attach/holds.h) makes a process wait for
 * us. After any other event it runs on, and we warn where it may have run ahead of its probes.
 */
#pragma once

#include "follow/processes.h"
#include "follow/watched_threads.h"
#include "loader/ring.h"

/* Set the pointers but `ring`, and leave the rest zero. */
struct control_events {
	const struct plan *plan;
	const struct loader *loader;
	const struct targets *targets;
	struct processes *processes;
	struct semaphores *semaphores;
	struct initial_scan *scan;
	struct watched_threads *watched;
	struct gaps *gaps;

	struct ring *ring;
	bool is_stopped; /* events are still read and holds released, but nothing new is probed */
};

int control_events_open(struct control_events *events);
void control_events_close(struct control_events *events);
/* Takes a few events, or else probes a waiting child. Sets whether there may be more to do at once. */
int control_events_step(struct control_events *events, bool *has_more);
