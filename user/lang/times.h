/* Moments and long durations as people type them, for --from, --to and --keep. */
#pragma once

#include <stdint.h>

/* From `start_ns` up to but not including `end_ns`, in Unix time. */
struct time_range {
	uint64_t start_ns, end_ns;
};

/* As duration_parse(), and also in days: "7d". */
int long_duration_parse(const char *option, const char *text, uint64_t *ns);

/* One end of a range. `text` is NULL if that end is open. */
struct typed_time {
	const char *option, *text;
};

/*
 * Each end is a time of day, a date and time, "@" and Unix seconds, or "-10m", which counts back from the end of
 * `recorded`. "+10m" counts on from the range's start. A time of day is its last occurrence within `recorded`, or else
 * the nearest; but at the range's end it is the first after the range's start.
 */
int time_range_parse(struct typed_time from, struct typed_time to, struct time_range recorded,
		     struct time_range *range);
