/* Carries a running trace's results from the kernel to the output. A failure of the output is an error in each. */
#pragma once

#include "cli/follower.h"
#include "cli/invocation.h"
#include "engine/engine.h"
#include "output/output.h"

struct results;

/* Call it just before the trace and the follower start. `launched` is the child that is yet to be released, or 0. */
struct results *results_new(const struct invocation *invocation, const struct plan *plan, struct engine *engine,
			    struct follower *follower, struct output *output, pid_t launched);
/* Takes NULL too. */
void results_free(struct results *results);

/* False until a marker that is waited for has turned up. */
bool results_have_probes(struct results *results);
/* When this is readable, call results_collect(). It may be -1. */
int results_descriptor(const struct results *results);
/* Takes a batch of events. Gives 1 if more are waiting, else 0. Call it at least once a second. */
int results_collect(struct results *results);
int results_show_interval(struct results *results);
/* The report and the summary, after engine_stop(). */
int results_finish(struct results *results);
