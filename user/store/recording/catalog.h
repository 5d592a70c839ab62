/* What a recording has: its shape, its runs, and the times of its intervals. */
#pragma once

#include "lang/times.h"
#include "store/recording/layout.h"

struct recorded_run {
	int64_t id;
	const char *host, *scope;
	uint64_t sample_ns;
	bool has_unfinished;
	VEC(struct schema_probe) probes;
	string_list changed_files;
	const char *selection; /* as in struct recorder_options, but never NULL */
};

struct recorded_interval {
	int64_t id, segment;
	struct time_range time;
	uint32_t run; /* an index into the catalog's runs */
	uint32_t contents;
};

struct catalog {
	struct recording_shape shape;
	VEC(struct recorded_run) runs;
	VEC(struct recorded_interval) intervals; /* in the order of their ends */
	struct time_range time;			 /* from the first start to the last end; zeros if there are none */
};

int catalog_read(struct database *database, struct catalog *catalog, struct arena *arena);

/* An interval is counted, whole, wherever its middle is. */
static inline uint64_t interval_middle_ns(const struct recorded_interval *interval)
{
	return interval->time.start_ns + (interval->time.end_ns - interval->time.start_ns) / 2;
}
