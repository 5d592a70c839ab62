#include "cli/command.h"

#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/check.h"
#include "cli/listing.h"
#include "cli/options.h"
#include "cli/session.h"
#include "cli/settle.h"
#include "sys/cache/marker_cache.h"
#include "sys/proc/launch.h"

static const char scope_help[] =
	"Scope    -p PID,...  -- COMMAND  all threads and descendants (not with --no-follow)\n"
	"         -t TID  --cgroup PATH  -a (default)   end: Ctrl-C  -d 10s  -n EVENTS  --wait-children\n"
	"Filter   -f 'arg0 > 5 && comm ~ \"my*\"'   == != < <= > >= & ~ && || ! ( )\n"
	"Gates    --start PROBE  --stop PROBE  --within FUNCTION  --gate thread|process|global\n"
	"State    --watch VARIABLE  --mark VALUE@PROBE  --tag KEY  --classifier FILE.o  --labels FILE\n"
	"         --phase NAME=START,END  --phases PROVIDER  --app postgresql|mysql|FILE\n";

static const char probe_help[] =
	"Values   C with arg0 NAME retval duration pid tid cpu comm ip state stack; str() buf() sql() ntop()\n"
	"Events   --print VALUE,...  --strlen N  --types FILE  -g (adds the stack)  --time wall\n"
	"Totals   -c  --by VALUE,...  --sum VALUE  --hist VALUE  --top N  -i 1s  --brief  --sort p99\n"
	"Spans    --span  --latency  --slowest N  --end PROBE  --match VALUE[,AT-END]  --graph\n"
	"         --unfinished include|only (those that failed, hang or leak)  --unwind auto|table|fp|dwarf\n";

static const char output_help[] =
	"Output   -o FILE  --format text|json|folded|flame|html|pprof|perfetto|prometheus\n"
	"         --pin DIR [--detach] [--share]   keep the totals for tracepin\n"
	"         --live (a full-screen table)  --record FILE [--keep 24h] (each second, for tracereport)\n"
	"Room     --buffer SIZE  --max-keys N  --max-spans N  --max-uprobes N\n"
	"Other    --python auto|on|off (its frames in stacks)  --dry-run  --check  -v  --version\n";

static int show_help(const struct command *command)
{
	printf("%s%s%s%s\nMore in: man %s, man probekit\n", command->help, command->samples ? "" : probe_help,
	       scope_help, output_help, command->name);
	return 0;
}

static int scan(const struct invocation *invocation)
{
	struct scan_totals totals;

	if (!invocation->operands.count)
		return fail_input_hint("for example: --scan /usr/bin /usr/lib", "--scan needs a file or a folder");
	if (marker_cache_scan(&invocation->operands, &totals))
		return -1;
	log_line("Recorded %zu marker%s in %zu file%s.", totals.markers, totals.markers == 1 ? "" : "s", totals.files,
		 totals.files == 1 ? "" : "s");
	return 0;
}

static int answer_without_tracing(struct invocation *invocation)
{
	const char *mode = invocation->lists ? "-l" : invocation->scans ? "--scan" : "--check";

	if (invocation->lists + invocation->scans + invocation->checks > 1)
		return fail_input_hint("run them one after the other", "-l, --scan and --check cannot go together");
	if (invocation->tracing_option)
		return fail_input_hint("leave one out", "%s does not trace, so it cannot go with %s", mode,
				       invocation->tracing_option);
	if (invocation->launched)
		return fail_input_hint("name the program with -x FILE", "%s does not run a command", mode);
	if (invocation->lists)
		return list_probes(invocation);
	return invocation->scans ? scan(invocation) : check_machine(invocation);
}

/* Gives the exit status, or -1 with an error. */
static int run(struct invocation *invocation, int argc, char **argv)
{
	if (options_parse(invocation, argc, argv))
		return -1;
	log_set_verbose(invocation->is_verbose);
	if (invocation->wants_help)
		return show_help(invocation->command);
	if (invocation->wants_version) {
		printf("%s (Probekit) %s\n", invocation->command->name, PROBEKIT_VERSION);
		return 0;
	}
	if (invocation->lists || invocation->scans || invocation->checks)
		return answer_without_tracing(invocation);
	if (invocation_settle(invocation))
		return -1;
	return invocation->is_dry_run ? list_plan(invocation) : session_run(invocation);
}

int command_main(const struct command *command, int argc, char **argv)
{
	struct invocation invocation = { .command = command, .request.string_length = DEFAULT_STRING_LENGTH };

	launch_prepare_tracer();
	int status = run(&invocation, argc, argv);

	arena_free(&invocation.arena);
	return status < 0 ? error_report() : status;
}
