/* Writes a trace's seconds to a recording, each in a transaction of its own. */
#pragma once

#include "report/intervals.h"

struct recorder_options {
	const char *path;
	const char *scope;     /* in words */
	uint64_t keep_ns;      /* 0 keeps everything */
	const char *selection; /* the options that leave hits out, as they were given; or NULL */
};

struct recorder;

/* Makes a recording, or continues one that has the schema's keys. Any other file is left as it is. NULL on error. */
struct recorder *recorder_open(const struct recorder_options *options, const struct schema *schema);
/*
 * Adds one period, in Unix time. `summary` has the counters since the trace began, and its schema. After a failure the
 * earlier periods are safe, and no more can be added.
 */
int recorder_add(struct recorder *recorder, const struct table *change, const struct period *period,
		 const struct summary *summary);
/* After the last period, while the source can still name frames. */
int recorder_finish(struct recorder *recorder, struct trace_source *source);
/* A file that this made is removed again if nothing was added. Takes NULL too. */
void recorder_close(struct recorder *recorder);
