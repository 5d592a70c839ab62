#include "report/seconds.h"

#include <stdlib.h>

#include "base/clock.h"

/* More than two readings of the clocks usually disagree by. */
#define LEAST_CLOCK_STEP_NS (100 * (int64_t)NS_PER_MS)

/* The offset changes only when the time is set or the machine sleeps. Between those, one second starts as one ends. */
static void set_due_time(struct seconds *seconds)
{
	uint64_t now_ns = monotonic_ns();
	int64_t offset_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - now_ns);

	if (!seconds->period.number || llabs(offset_ns - seconds->wall_offset_ns) > LEAST_CLOCK_STEP_NS)
		seconds->wall_offset_ns = offset_ns;
	seconds->due_ns = now_ns + NS_PER_SECOND - (now_ns + (uint64_t)seconds->wall_offset_ns) % NS_PER_SECOND;
}

struct seconds seconds_begin(struct trace_source *source, bool takes_extremes)
{
	struct seconds seconds = { .takes_extremes = takes_extremes, .start_ns = monotonic_ns() };

	seconds.intervals = intervals_begin(source, NULL, seconds.start_ns);
	set_due_time(&seconds);
	return seconds;
}

static struct table *take_change(struct seconds *seconds)
{
	struct trace_source *source = seconds->intervals.source;

	if (source->ops->take_change)
		return source->ops->take_change(source);
	return seconds->takes_extremes ? intervals_next(&seconds->intervals) : intervals_subtract(&seconds->intervals);
}

struct table *seconds_next(struct seconds *seconds)
{
	uint64_t elapsed_before_ns = seconds->summary.elapsed_ns;
	struct table *change = take_change(seconds);

	if (!change || source_read_summary(seconds->intervals.source, &seconds->summary)) {
		table_free(change);
		return NULL;
	}
	seconds->period.number++;
	set_due_time(seconds);
	seconds->period.time_ns = seconds->start_ns + seconds->summary.elapsed_ns + (uint64_t)seconds->wall_offset_ns;
	seconds->period.length_ns = seconds->summary.elapsed_ns - elapsed_before_ns;
	seconds->period.is_unix_time = true;
	return change;
}

void seconds_free(struct seconds *seconds)
{
	intervals_free(&seconds->intervals);
}
