/* Closes links on other threads. The kernel takes up to 100 ms for each, mostly in waits that can overlap. */
#pragma once

#include <stdbool.h>

#include "sys/kernel/perf.h"

struct link_reaper;

/* Appends them to `to`, and empties `from`. */
void descriptors_move(descriptor_list *from, struct arena *arena, descriptor_list *to);

struct link_reaper *link_reaper_new(void);
void link_reaper_add(struct link_reaper *reaper, int descriptor);
/* Empties the list. */
void link_reaper_add_all(struct link_reaper *reaper, descriptor_list *descriptors);
/* How many have yet to be closed. */
size_t link_reaper_backlog(struct link_reaper *reaper);
/* Returns when all are closed. */
void link_reaper_wait(struct link_reaper *reaper);
/* False if the deadline came first. */
bool link_reaper_wait_until(struct link_reaper *reaper, uint64_t deadline_ns);
/* Waits, and frees it. */
void link_reaper_finish(struct link_reaper *reaper);
