#include "output/text_time.h"

#include <stdlib.h>
#include <time.h>

#include "base/clock.h"

#define US_PER_SECOND 1000000
#define SAMPLE_TRIES 5
/* More than two readings of the clocks can disagree by. */
#define LEAST_STEP_NS (100 * 1000)

/*
 * The wall clock less the monotonic one. It changes only when the time is set or the machine is suspended. The last one
 * is kept through the jitter of reading two clocks, so that events keep their exact distances.
 */
static int64_t wall_offset_ns(void)
{
	static int64_t offset;

	for (int try = 0; try < SAMPLE_TRIES; try++) {
		uint64_t before = monotonic_ns(), wall = clock_ns(CLOCK_REALTIME);
		int64_t found = (int64_t)(wall - before);

		if (llabs(found - offset) < LEAST_STEP_NS)
			break;
		offset = found;
	}
	return offset;
}

/* Events come many to a second, and localtime_r() is slow. */
static const char *second_as_text(time_t second)
{
	static char text[sizeof("-2147483648-01-01T00:00:00")];
	static time_t shown;
	struct tm parts;

	if (second != shown && localtime_r(&second, &parts) && strftime(text, sizeof(text), "%FT%T", &parts))
		shown = second;
	return text;
}

void text_put_time(struct buffer *buffer, uint64_t time_ns, enum event_clock clock)
{
	uint64_t microseconds = (time_ns + (clock == EVENT_CLOCK_WALL ? (uint64_t)wall_offset_ns() : 0)) / 1000;

	if (clock == EVENT_CLOCK_WALL)
		put(buffer, second_as_text((time_t)(microseconds / US_PER_SECOND)));
	else
		put_padded(buffer, microseconds / US_PER_SECOND, 1);
	put_char(buffer, '.');
	put_padded(buffer, microseconds % US_PER_SECOND, 6);
}

void text_put_unix_second(struct buffer *buffer, uint64_t unix_ns)
{
	put(buffer, second_as_text((time_t)(unix_ns / NS_PER_SECOND)));
}
