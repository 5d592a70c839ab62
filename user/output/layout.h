/* How results are laid out: --sort, --brief and --time. Zeros are the defaults. */
#pragma once

#include "report/figures.h"

/* In the order of the choices of --time. */
enum event_clock {
	EVENT_CLOCK_MONOTONIC,
	EVENT_CLOCK_WALL,
};

struct layout {
	enum figure order;
	bool is_brief;
	enum event_clock clock;
};
