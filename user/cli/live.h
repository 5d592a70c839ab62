/* --live: reads the totals each second, and shows them on the terminal until the trace ends. */
#pragma once

#include "cli/invocation.h"
#include "output/live_screen.h"
#include "report/source.h"

/* A zeroed one is for a trace without --live, and every function then does nothing. */
struct live {
	struct live_screen *screen;
	struct trace_source *source;
	struct table *totals;
	uint64_t read_ns, due_ns;
};

/* Call it before anything is attached, as it fails without a terminal. */
int live_open(struct live *live, struct invocation *invocation, const struct schema *schema);
void live_begin(struct live *live, struct trace_source *source);
/* Takes keys, and redraws if that is due. Quitting is a request to stop, like Ctrl-C. */
int live_serve(struct live *live);
void live_close(struct live *live);

static inline int live_descriptor(const struct live *live)
{
	return live->screen ? live_screen_descriptor(live->screen) : -1;
}

static inline uint64_t live_due_ns(const struct live *live)
{
	return live->screen ? live->due_ns : UINT64_MAX;
}
