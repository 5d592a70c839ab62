/* perf's side-band records, in which the kernel reports each mmap of code, exec, fork and exit. */
#pragma once

#include "sys/proc/mappings.h"

enum sideband_kind {
	SIDEBAND_MAP, /* of code */
	SIDEBAND_EXEC,
	SIDEBAND_FORK, /* of a process, not a thread */
	SIDEBAND_EXIT, /* of one thread */
};

struct sideband_record {
	enum sideband_kind kind;
	uint64_t time_ns; /* on CLOCK_MONOTONIC */
	pid_t pid, parent;
	struct mapping mapping; /* its path lasts only for the call */
};

struct sideband_listener {
	/* Asked just before each record would be delivered; for a fork, about the parent and then about the child. */
	bool (*wants)(void *context, pid_t pid);
	void (*receive)(void *context, const struct sideband_record *record);
	void *context;
};

struct sideband;

/* NULL, with an error, if the kernel refuses. */
struct sideband *sideband_open(const struct sideband_listener *listener);
void sideband_close(struct sideband *sideband);
/* Polls as readable when records wait. */
int sideband_descriptor(const struct sideband *sideband);
/* Delivers the waiting records in time order. False if the kernel may have dropped some after `lost_since_ns`. */
bool sideband_drain(struct sideband *sideband, uint64_t *lost_since_ns);
