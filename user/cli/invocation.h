/* A command line, parsed: the request for the planner, and what concerns only the command. */
#pragma once

#include "lang/probe.h"
#include "output/layout.h"
#include "target/request.h"

/* What tells sdttrace, functrace and stateprof apart. */
struct command {
	const char *name;
	const char *help;	  /* the examples and the command's own options */
	enum bare_word bare_word; /* what a probe without a prefix is */
	bool samples;
};

struct invocation {
	const struct command *command;
	struct arena arena;
	struct request request;

	bool wants_help, wants_version, lists, scans, checks, is_dry_run, is_verbose;
	string_list operands;
	const char *tracing_option; /* the first that was given */

	/* The command after --. With -a, -t or --cgroup it is not the target, and only sets the trace's length. */
	char *const *launched;
	bool is_for_all, wants_latency, has_gate_reach;
	enum {
		WALL_EXACT,
		WALL_SAMPLE
	} wall_method;
	const char *own_filter; /* -f, without what --app adds to it */
	bool keeps_idle, is_live;
	const char *application, *event_name, *format, *output_path;
	uint64_t duration_ns, top;
	struct layout layout;
};
