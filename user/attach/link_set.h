/*
 * A set of links, which owns their descriptors. A probe stays in the kernel for as long as its link is open, so each
 * link is in exactly one set, and leaves it only by moving to another or by being closed.
 */
#pragma once

#include "attach/link_reaper.h"
#include "loader/loader.h"

/* How many retired links are kept open. Each may cost 100 ms at the end of the trace. */
#define MAX_RETIRED_LINKS 32
/* For /proc, and for the files that the report needs. */
#define SPARE_DESCRIPTORS 12

struct link {
	int descriptor;
	bool is_kprobe; /* it counts its own misses */
};

/* A zeroed one is empty. An empty one has no memory, so it needs no freeing. */
struct link_set {
	struct link *items;
	size_t count, capacity;
};

/* Where the links of one trace go to be closed. Set the first two, and leave the rest zero. */
struct link_cleanup {
	const struct loader *loader;
	struct link_reaper *reaper;
	struct link_set retired;
};

void link_set_add(struct link_set *set, struct link link);

/* Each of these leaves `set` empty. */

void link_set_move(struct link_set *set, struct link_set *to);
/* Starts closing them on other threads, and returns at once. */
void link_set_close(struct link_set *set, struct link_cleanup *cleanup);
/* Returns once their probes are gone. It cuts short any hold. */
void link_set_close_now(struct link_set *set, struct link_cleanup *cleanup);
/* For links that are no longer needed and cannot count a hit. They are closed when that delays nothing. */
void link_set_retire(struct link_set *set, struct link_cleanup *cleanup);
/* Closes them on this thread, newest first. Not for uprobes, which need the attach helper. */
void link_set_undo(struct link_set *set);

/* Gives each to `pin`, and stops at its first failure. A pinned link outlives its descriptor, which stays in the set.
 */
int link_set_pin(const struct link_set *set, int (*pin)(void *context, struct link link), void *context);
