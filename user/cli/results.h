/* Carries a trace's results from their source to the output. A failure of the output is an error in each function. */
#pragma once

#include "cli/invocation.h"
#include "output/output.h"
#include "report/source.h"

struct results;

/* The first interval begins now. */
struct results *results_new(const struct invocation *invocation, struct trace_source *source, struct output *output);
/* Takes NULL too. */
void results_free(struct results *results);

/* Takes a batch of events. Gives 1 if more are waiting, else 0. Call it at least once a second. */
int results_collect(struct results *results);
/* When results_collect() next has to be called, to end a second. UINT64_MAX if nothing follows the seconds. */
uint64_t results_due_ns(const struct results *results);
int results_show_interval(struct results *results);
/* The report and the summary, once the trace has stopped. */
int results_finish(struct results *results);
