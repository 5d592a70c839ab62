/* Carries a trace's results from their source to the output. A failure of the output is an error in each function. */
#pragma once

#include "cli/invocation.h"
#include "output/output.h"
#include "report/source.h"
#include "store/recording/recorder.h"

struct results;

/* Opens the file of --record, if there is one. It can be refused, so call this before the trace starts. */
int results_open_recorder(struct invocation *invocation, const struct schema *schema, struct recorder **recorder);
/* The first interval begins now. `recorder` may be NULL. */
struct results *results_new(const struct invocation *invocation, struct trace_source *source, struct output *output,
			    struct recorder *recorder);
/* Takes NULL too. */
void results_free(struct results *results);

/* Takes a batch of events. Gives 1 if more are waiting, else 0. Call it at least once a second. */
int results_collect(struct results *results);
/* When results_collect() next has to be called, to end a second. UINT64_MAX if nothing follows the seconds. */
uint64_t results_due_ns(const struct results *results);
int results_show_interval(struct results *results);
/* The report and the summary, once the trace has stopped. */
int results_finish(struct results *results);
