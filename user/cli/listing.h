/* What could be traced, and what would be. Neither needs privilege beyond reading the files. */
#pragma once

#include "cli/invocation.h"

/* -l */
int list_probes(struct invocation *invocation);
/* --dry-run */
int list_plan(struct invocation *invocation);
