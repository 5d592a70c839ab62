#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/option_errors.h"
#include "cli/tracereport.h"
#include "lang/list.h"
#include "lang/number.h"

#define OPERAND_CODE 1

static const char help[] =
	"Examples:\n"
	"  tracereport pg.db                                   the rows that the trace itself gave\n"
	"  tracereport pg.db --from 03:10 --to 03:15 --format html -o incident.html\n"
	"  tracereport pg.db --from -10m --by query -f 'wait ~ \"Lock:*\"'\n"
	"  tracereport pg.db --by wait -i 1m --top 3 --brief   when did it change?\n"
	"  tracereport before.db --diff after.db\n"
	"\n"
	"Usage: tracereport FILE [OPTION...]\n"
	"Reports from what sdttrace, functrace and stateprof wrote with --record FILE. It needs no privilege.\n"
	"\n"
	"Time     --from TIME  --to TIME   03:10, '2026-03-01 03:10', -10m (before the end), +5m (later)\n"
	"Rows     --by KEY,...  -f 'KEY == 5 && stack ~ \"*lock*\"'   of the recorded keys\n"
	"         --top N  --sort count|sum|avg|p50|p99|max  --brief  -i 1m (each interval)\n"
	"Compare  --diff OTHER   FILE is before, and OTHER after\n"
	"         --diff-from TIME  --diff-to TIME   the range of OTHER, or alone a second range of FILE\n"
	"Output   -o FILE  --format text|json|html|folded|flame|pprof|prometheus\n"
	"Other    --version\n"
	"\n"
	"More in: man tracereport\n";

static const struct option long_options[] = {
	{ "from", required_argument, NULL, 'A' },    { "to", required_argument, NULL, 'Z' },
	{ "by", required_argument, NULL, 'K' },	     { "filter", required_argument, NULL, 'f' },
	{ "top", required_argument, NULL, 'T' },     { "sort", required_argument, NULL, 'S' },
	{ "brief", no_argument, NULL, 'B' },	     { "interval", required_argument, NULL, 'i' },
	{ "diff", required_argument, NULL, 'D' },    { "diff-from", required_argument, NULL, 'X' },
	{ "diff-to", required_argument, NULL, 'Y' }, { "format", required_argument, NULL, 'F' },
	{ "output", required_argument, NULL, 'o' },  { "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },	     { 0 },
};

static int take_once(const char *option, const char **field, const char *text)
{
	if (*field && !text_equals(*field, text))
		return fail_input_hint("give it once", "%s takes only one value", option);
	*field = text;
	return 0;
}

static int take_time(const char *option, struct typed_time *time, const char *text)
{
	time->option = option;
	return take_once(option, &time->text, text);
}

/* Several filters must all pass. Each is parsed alone first, so that no bracket of one can close in another. */
static int take_filter(struct tracereport_options *options, const char *text)
{
	if (!filter_parse(text, &options->arena))
		return -1;
	options->filter_text =
		options->filter_text ? arena_printf(&options->arena, "(%s) && (%s)", options->filter_text, text) : text;
	options->filter = filter_parse(options->filter_text, &options->arena);
	return options->filter ? 0 : -1;
}

static int take_option(struct tracereport_options *options, int code, const char *text)
{
	switch (code) {
	case 'A':
		return take_time("--from", &options->input.from, text);
	case 'Z':
		return take_time("--to", &options->input.to, text);
	case 'X':
		return take_time("--diff-from", &options->other.from, text);
	case 'Y':
		return take_time("--diff-to", &options->other.to, text);
	case 'D':
		return take_once("--diff", &options->other.path, text);
	case 'K':
		return list_split(text, &options->arena, &options->by);
	case 'f':
		return take_filter(options, text);
	case 'T':
		return unsigned_parse("--top", text, 1, INT32_MAX, &options->top);
	case 'S':
		return figure_parse(text, &options->layout.order);
	case 'B':
		options->layout.is_brief = true;
		return 0;
	case 'i':
		return long_duration_parse("-i", text, &options->interval_ns);
	case 'F':
		return take_once("--format", &options->format, text);
	case 'o':
		return take_once("-o", &options->output_path, text);
	default:
		if (options->input.path)
			return fail_input_hint("to compare two, use --diff OTHER", "only one recording can be read");
		options->input.path = text;
		return 0;
	}
}

static int settle(struct tracereport_options *options)
{
	if (!options->input.path)
		return fail_input_hint("name a file that --record FILE made; --help has examples",
				       "no recording was given");
	if (options->interval_ns % NS_PER_SECOND)
		return fail_input_hint("give -i in whole seconds", "a recording has the totals of each second");
	if (!options->other.path && (options->other.from.text || options->other.to.text))
		options->other.path = options->input.path;
	if (options->other.path && (options->interval_ns || options->layout.order))
		return fail_input_hint("leave one out",
				       "--diff orders two totals by their change, so it cannot go with -i or --sort");
	return 0;
}

static int run(struct tracereport_options *options, int argc, char **argv)
{
	for (int code; (code = getopt_long(argc, argv, "-:f:i:o:hV", long_options, NULL)) != -1;) {
		if (code == 'h' || code == 'V') {
			fputs(code == 'h' ? help : "tracereport (Probekit) " PROBEKIT_VERSION "\n", stdout);
			return 0;
		}
		if (code == '?' || code == ':' ? fail_bad_option(code, argv, long_options)
					       : take_option(options, code, optarg))
			return -1;
	}
	while (optind < argc)
		if (take_option(options, OPERAND_CODE, argv[optind++]))
			return -1;
	if (settle(options))
		return -1;
	return options->other.path ? tracereport_diff(options) : tracereport_show(options);
}

int main(int argc, char **argv)
{
	struct tracereport_options options = { 0 };

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	int status = run(&options, argc, argv) ? error_report() : 0;

	arena_free(&options.arena);
	return status;
}
