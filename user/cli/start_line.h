/* The line that says what is being traced. */
#pragma once

#include "cli/invocation.h"
#include "plan/schema.h"

/* "mysql:update__start", "71 probes", "cpu-clock" */
const char *describe_probes(const struct request *request, const struct schema *schema, struct arena *arena);
/* The same, but NULL while there is no probe. */
const char *describe_schema(const struct schema *schema, struct arena *arena);
/* "in process 4121 (mysqld)" */
const char *describe_scope(const struct request *request, struct arena *arena);
void show_start_line(struct invocation *invocation, const struct schema *schema, const char *backends);
