/* The summary's counters, of which a recording has each second's change, by name. */
#pragma once

#include "output/losses.h"

/* The losses, and then `unreported` and `endless`. */
#define COUNTER_COUNT (LOSS_COUNT + 2)

struct counter {
	const char *name;
	size_t offset;
	bool means_loss; /* and is not normal in a sound trace, as spans that are still open are */
};

struct counter counter_at(size_t index);

static inline uint64_t *counter_in(struct summary *summary, size_t index)
{
	return (uint64_t *)((char *)summary + counter_at(index).offset);
}
