/* The time of an event or an interval, on the clock that --time chose. */
#pragma once

#include "output/buffer.h"
#include "output/layout.h"

/* `time_ns` is on CLOCK_MONOTONIC. Gives "8412.017250", or the local "2026-03-01T14:05:09.017250". */
void text_put_time(struct buffer *buffer, uint64_t time_ns, enum event_clock clock);
/* A local date and time, without a fraction. */
void text_put_unix_second(struct buffer *buffer, uint64_t unix_ns);
