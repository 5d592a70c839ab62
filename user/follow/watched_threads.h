/* Keeps the watchpoints of every thread in scope up to date. It owns their perf events. */
#pragma once

#include "attach/watchpoints.h"
#include "base/hashmap.h"
#include "follow/gaps.h"

/* Set the first three, and leave the rest zero. Every function does nothing in a trace with no watchpoint. */
struct watched_threads {
	struct watchpoints watchpoints;
	const struct targets *targets;
	struct gaps *gaps;

	struct hashmap processes; /* by pid */
	struct arena arena;
	VEC(struct watch_event) left_to_children; /* of processes that have ended */
};

/* Call it once BPF follows forks, and knows where libraries are. */
int watched_threads_attach(struct watched_threads *watched);
/* Takes any control event, and ignores those that are not its own. */
void watched_threads_take(struct watched_threads *watched, const struct pk_control_event *event);
/* For a process that may have loaded a watched library before it could be held. */
void watched_threads_look_again(struct watched_threads *watched, pid_t pid);
/* Disables them all, and gives how many stores they trapped. */
uint64_t watched_threads_stop(struct watched_threads *watched);
/* Moves every link to the attacher, and frees the rest. */
void watched_threads_release(struct watched_threads *watched);
