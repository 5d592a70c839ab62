/* Closes links on other threads. The kernel takes up to 100 ms for each, mostly in waits that can overlap. */
#pragma once

#include <stdbool.h>

#include "sys/kernel/perf.h"

struct closer;

/* Appends them to `to`, and empties `from`. */
void descriptors_move(descriptor_list *from, struct arena *arena, descriptor_list *to);

struct closer *closer_new(void);
void closer_add(struct closer *closer, int descriptor);
/* Empties the list. */
void closer_add_all(struct closer *closer, descriptor_list *descriptors);
/* How many have yet to be closed. */
size_t closer_backlog(struct closer *closer);
/* Returns when all are closed. */
void closer_wait(struct closer *closer);
/* False if the deadline came first. */
bool closer_wait_until(struct closer *closer, uint64_t deadline_ns);
/* Waits, and frees it. */
void closer_finish(struct closer *closer);
