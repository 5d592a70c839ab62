/* The line that says what is being traced. */
#pragma once

#include "cli/invocation.h"
#include "plan/plan.h"

/* "mysql:update__start", "71 probes", "cpu-clock" */
const char *describe_probes(const struct plan *plan, struct arena *arena);
void show_start_line(struct invocation *invocation, const struct plan *plan, const char *backends);
