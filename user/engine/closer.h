/* Closes links on other threads. The kernel takes up to 100 ms for each, mostly in waits that can overlap. */
#pragma once

struct closer;

struct closer *closer_new(void);
void closer_add(struct closer *closer, int descriptor);
/* Returns when all are closed. */
void closer_finish(struct closer *closer);
