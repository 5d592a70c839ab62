/* A pinned trace as a source of results. Each reading of its totals also reads its meta again, and checks its files. */
#pragma once

#include "report/source.h"
#include "store/map_reader.h"
#include "store/pin/reader.h"

struct pin_source {
	struct trace_source base;
	struct pinned pinned; /* as of the latest reading */
	struct map_reader maps;
	struct summary changes; /* only what it says of files */
	struct arena arena;
};

/* Fails unless the trace got as far as counting. Call pin_source_close() even then. The source must not be moved. */
int pin_source_open(struct pin_source *pin, const char *folder);
void pin_source_close(struct pin_source *pin);

static inline bool pin_source_has_stacks(const struct pin_source *pin)
{
	return pin->maps.maps.stacks >= 0;
}

/* A program or a library that may name frames, besides those that the pin lists. */
int pin_source_add_file(struct pin_source *pin, const char *path);
/* Naming stacks is the slow part of a reading. After this, each is given as unreadable. */
void pin_source_skip_stacks(struct pin_source *pin);
