/* The N slowest spans seen so far. */
#pragma once

#include "report/model.h"

struct slowest;

struct slowest *slowest_new(size_t limit);
/* Takes NULL too. */
void slowest_free(struct slowest *slowest);

/* Keeps a copy of the event if it is among the slowest. */
void slowest_offer(struct slowest *slowest, const struct event *event);
/* The least duration that would be kept: 0 until there are `limit` events. */
uint64_t slowest_threshold(const struct slowest *slowest);
/* Slowest first. The array holds until the next call on `slowest`. */
const struct event *const *slowest_events(struct slowest *slowest, size_t *count);
