#include "cli/detach.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/stop.h"

/* How long to wait for the file with the semaphores, which the command may load much later, or never. */
#define PATIENCE_NS (5 * NS_PER_SECOND)

static int follow_until_prepared(struct engine *engine, struct target_end *end)
{
	uint64_t deadline = monotonic_ns() + PATIENCE_NS;
	struct pollfd sources[] = { { engine_follow_descriptor(engine), .events = POLLIN },
				    { end->watcher, .events = POLLIN } };

	for (uint64_t now; engine_command_needs_tracer(engine) && !stop_requests && !target_has_ended(end) &&
			   (now = monotonic_ns()) < deadline;) {
		poll_until_stop(sources, COUNT_OF(sources), deadline - now, 0);
		if (engine_follow(engine))
			return -1;
	}
	return engine_detach(engine);
}

int detach_once_prepared(struct engine *engine, struct target_end *end)
{
	/* The command waits for us meanwhile, and must not wait for a reader of standard error too. */
	log_set_deferred(true);
	int failed = follow_until_prepared(engine, end);

	log_set_deferred(false);
	log_print_deferred();
	return failed;
}
