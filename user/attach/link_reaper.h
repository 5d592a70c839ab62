/* Closes links on other threads. The kernel takes up to 100 ms for each, mostly in waits that can overlap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct link_reaper;

struct link_reaper *link_reaper_new(void);
/* Takes over the descriptor. */
void link_reaper_add(struct link_reaper *reaper, int descriptor);
/* How many have yet to be closed. */
size_t link_reaper_backlog(struct link_reaper *reaper);
/* Returns when all are closed. */
void link_reaper_wait(struct link_reaper *reaper);
/* False if the deadline came first. */
bool link_reaper_wait_until(struct link_reaper *reaper, uint64_t deadline_ns);
/* Waits, and frees it. */
void link_reaper_finish(struct link_reaper *reaper);
