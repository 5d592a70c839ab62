/* Sets one thread's debug registers to the addresses that the plan's cells have in it. */
#pragma once

#include "attach/attacher.h"
#include "attach/sleepers.h"

/* The thread has yet to use a thread-local, which so has no address. */
#define HAS_NO_COPY (-2)

/* A perf event and the link that runs our program at it. The event is kept open for its count. */
struct watch_event {
	int event, link;
};

/* Set the first, and leave the rest zero. */
struct watchpoints {
	struct attacher *attacher;
	uint64_t closed_traps; /* of the events that have been closed */
	bool has_told_of_sharing;
};

/* The perf events that were opened on one thread. A descriptor of 0 is none. */
struct thread_events {
	struct pk_sleeper thread;
	struct watch_event inherited[PK_MAX_CELLS], private[PK_MAX_CELLS];
};

/* Loads the programs, and measures a store. It fails on a machine that cannot watch. */
int watchpoints_prepare(struct watchpoints *watchpoints);
/*
 * Gives 0; or -1 or HAS_NO_COPY, with an error. A thread that has gone is no error. `is_held` says that the thread
 * cannot be storing meanwhile.
 */
int watchpoints_update(struct watchpoints *watchpoints, struct thread_events *events, bool is_held);
/* These take an event that was never opened too. */
void watch_event_close(struct watchpoints *watchpoints, struct watch_event *event);
/* Disables it, and gives its count. */
uint64_t watch_event_stop(const struct watch_event *event);
/* Hands its link to the attacher, and closes the rest. */
void watch_event_release(struct watchpoints *watchpoints, struct watch_event *event);
