/* The summary's counters of what went unrecorded, described once for every format. */
#pragma once

#include "report/model.h"

struct loss {
	const char *name; /* in JSON and in metrics */
	const char *meaning;
	const char *remedy; /* NULL if warn_of_losses() is not to warn of it */
	size_t offset;
};

#define LOSS_COUNT 12

/* "lost" and "unfinished" come first. */
extern const struct loss losses[LOSS_COUNT];

uint64_t loss_value(const struct loss *loss, const struct summary *summary);
/* False for a counter that the trace did not keep, whose 0 would mislead. */
bool loss_was_counted(const struct loss *loss, const struct summary *summary);
/* One line on standard error for each counter that is not zero. */
void warn_of_losses(const struct summary *summary);
