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
/* "-f 'arg0 > 1' --within uprobe:work": the options that choose which hits count. "" if all do. */
const char *describe_selection(struct invocation *invocation);
/* "2026-03-01 14:05:09", in local time; "" for 0. */
const char *describe_time(uint64_t unix_ns, struct arena *arena);
void show_start_line(struct invocation *invocation, const struct schema *schema, const char *backends);
