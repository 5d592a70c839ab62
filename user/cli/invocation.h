/* A command line, parsed: the request for the planner, and what concerns only the command. */
#pragma once

#include "cli/command.h"
#include "target/request.h"

struct invocation {
	const struct command *command;
	struct arena arena;
	struct request request;

	bool wants_help, wants_version, lists, scans, checks, is_dry_run, is_verbose;
	string_list operands;
	const char *tracing_option; /* the first that was given */

	/* It is traced only if the request names it too. With -a, -t or --cgroup it just sets the length of the trace.
	 */
	char *const *launched;
	bool is_for_all, wants_latency, has_gate_reach;
	const char *event_name, *format, *output_path;
	uint64_t duration_ns, top;
};

/* Adds what the options imply, and refuses those that contradict each other. */
int invocation_settle(struct invocation *invocation);
