/* A pinned trace, open for reading. */
#pragma once

#include "loader/result_maps.h"
#include "store/pin/folder.h"
#include "store/pin/meta.h"

enum pinned_state {
	PINNED_STARTING,
	PINNED_INCOMPLETE, /* its tracer was killed while it started */
	PINNED_ATTACHED,
	PINNED_DETACHED,
	PINNED_STOPPED,
	PINNED_KILLED,
};

struct pinned {
	struct pin_folder folder;
	/* These are as of the last pinned_open() or pinned_update(). */
	struct probekit_meta *meta;
	struct pin_description description;
	enum pinned_state state;
	struct arena arena;

	struct result_maps maps;
};

/* Reads the meta. Call pinned_close() even if it fails; `meta` is then set if the trace is ours all the same. */
int pinned_open(struct pinned *pinned, const char *path);
/* Fails unless the trace got as far as counting. */
int pinned_open_maps(struct pinned *pinned);
/* Reads the meta again; it stays readable after a removal. */
int pinned_update(struct pinned *pinned);
void pinned_close(struct pinned *pinned);

static inline bool pinned_is_running(const struct pinned *pinned)
{
	return pinned->state == PINNED_ATTACHED || pinned->state == PINNED_DETACHED;
}

uint64_t pinned_elapsed_ns(const struct pinned *pinned);

/* Negative if there is none. An open link or program would outlast a removal, so close it as soon as it is used. */
int pinned_open_first(const struct pinned *pinned, enum pin_kind kind);

/* These two need the pins that are never shared, and warn if this user cannot open them. */

/* Adds the time so far of each thread that is off the CPU. Any reader would add the same. */
void pinned_flush_waits(const struct pinned *pinned);
/* The hits that the kernel did not run the trace's programs for. */
uint64_t pinned_missed(const struct pinned *pinned);
