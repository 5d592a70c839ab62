/* A running trace as a source of results: its ring of events, its maps, and what only its tracer knows. */
#pragma once

#include "engine/follower.h"
#include "report/source.h"

struct live_source;

/* Call it just before the trace and the follower start. `launched` is the child that is yet to be released, or 0. */
struct live_source *live_source_new(const struct plan *plan, struct engine *engine, struct follower *follower,
				    pid_t launched);
/* Takes NULL too. */
void live_source_free(struct live_source *live);

/* Its operations take the follower's lock when they need it, so the caller must not hold that. */
struct trace_source *live_source_base(struct live_source *live);
/* When this is readable, call source_read_events(), as when the ring's is. It may be -1. */
int live_source_descriptor(const struct live_source *live);
/* Takes the partial rows for the summary. Call it after engine_stop(). */
void live_source_note_stop(struct live_source *live);
