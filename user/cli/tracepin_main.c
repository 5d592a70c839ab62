#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "binary/elf/debug_file.h"
#include "cli/abbreviations.h"
#include "cli/option_errors.h"
#include "cli/tracepin_list.h"
#include "cli/tracepin_show.h"
#include "lang/number.h"
#include "store/pin/remove.h"
#include "sys/proc/launch.h"

#define OPERAND_CODE 1

static const char help[] = "Examples:\n"
			   "  tracepin list                                       what is pinned on this machine?\n"
			   "  tracepin show /sys/fs/bpf/updates -i 1s\n"
			   "  tracepin show /sys/fs/bpf/profile --format flame -o profile.html\n"
			   "  tracepin metrics /sys/fs/bpf/updates -o /var/lib/prometheus/node-exporter/updates.prom\n"
			   "  tracepin remove /sys/fs/bpf/updates\n"
			   "\n"
			   "Usage: tracepin list [ROOT] | show DIR | metrics DIR | remove DIR...\n"
			   "Reads and removes the traces that sdttrace, functrace and stateprof keep with --pin DIR.\n"
			   "\n"
			   "list     --format text|json\n"
			   "show     --format text|json|folded|flame|html|pprof|prometheus  -o FILE  --top N\n"
			   "         --brief  --sort count|sum|avg|p50|p99|max  --time mono|wall\n"
			   "         -i 1s [-d 10s]   each interval's change, until Ctrl-C\n"
			   "         -x FILE          a program or library that may name stack frames\n"
			   "         --debug-dir DIR  another place for their debug files\n"
			   "metrics  -o FILE (replaced atomically)  --top N  --sort ORDER  -x FILE   Prometheus text\n"
			   "remove   takes the probes out, and then the pins\n"
			   "Other    --version\n"
			   "\n"
			   "More in: man tracepin\n";

static const struct option long_options[] = {
	{ "format", required_argument, NULL, 'F' },
	{ "output", required_argument, NULL, 'o' },
	{ "top", required_argument, NULL, 'T' },
	{ "sort", required_argument, NULL, 'S' },
	{ "brief", no_argument, NULL, 'B' },
	{ "time", required_argument, NULL, 'C' },
	{ "interval", required_argument, NULL, 'i' },
	{ "duration", required_argument, NULL, 'd' },
	{ "file", required_argument, NULL, 'x' },
	{ "debug-dir", required_argument, NULL, 'D' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static int show_metrics(struct tracepin_options *options)
{
	options->format = "prometheus";
	options->is_for_metrics = true;
	return tracepin_show(options);
}

static int remove_trace(struct tracepin_options *options)
{
	return pin_remove(options->folder);
}

static const struct subcommand {
	const char *name;
	int (*run)(struct tracepin_options *options);
	const char *codes; /* of the options that it takes */
	size_t least_folders, most_folders;
} subcommands[] = {
	{ "list", tracepin_list, "F", 0, 1 },
	{ "show", tracepin_show, "FoTSBCidxD", 1, 1 },
	{ "metrics", show_metrics, "oTSxD", 1, 1 },
	{ "remove", remove_trace, "", 1, SIZE_MAX },
};

struct command_line {
	struct tracepin_options options;
	string_list operands;
	VEC(int) codes;
};

static int take_option(struct command_line *line, int code, const char *text)
{
	struct tracepin_options *options = &line->options;

	if (code == OPERAND_CODE) {
		vec_push(&options->arena, &line->operands, text);
		return 0;
	}
	vec_push(&options->arena, &line->codes, code);
	switch (code) {
	case 'F':
		options->format = text;
		return 0;
	case 'o':
		options->output_path = text;
		return 0;
	case 'x':
		vec_push(&options->arena, &options->files, text);
		return 0;
	case 'D':
		vec_push(&options->arena, &options->debug_folders, text);
		return 0;
	case 'T':
		return unsigned_parse("--top", text, 1, UINT32_MAX, &options->top);
	case 'S':
		return figure_parse(text, &options->layout.order);
	case 'B':
		options->layout.is_brief = true;
		return 0;
	case 'C':
		options->layout.clock = text_equals(text, "wall") ? EVENT_CLOCK_WALL : EVENT_CLOCK_MONOTONIC;
		if (!options->layout.clock && !text_equals(text, "mono"))
			return fail_input_hint("it takes one of: mono|wall", "--time does not take '%s'", text);
		return 0;
	case 'i':
		return duration_parse("-i", text, &options->interval_ns);
	default:
		return duration_parse("-d", text, &options->duration_ns);
	}
}

static const struct subcommand *find_subcommand(const string_list *operands)
{
	for (size_t i = 0; operands->count && i < COUNT_OF(subcommands); i++)
		if (text_equals(subcommands[i].name, operands->items[0]))
			return &subcommands[i];
	if (operands->count)
		error_set(STATUS_BAD_INPUT, "unknown subcommand '%s'", operands->items[0]);
	else
		error_set(STATUS_BAD_INPUT, "no subcommand was given");
	error_hint("use list, show, metrics or remove; --help has examples");
	return NULL;
}

static int check_use(const struct command_line *line, const struct subcommand *subcommand)
{
	size_t folders = line->operands.count - 1;

	vec_each(code, &line->codes)
		for (const struct option *option = long_options; option->name; option++)
			if (option->val == *code && !strchr(subcommand->codes, *code))
				return fail_input_hint("--help shows the options of each subcommand",
						       "%s does not take --%s", subcommand->name, option->name);
	if (folders < subcommand->least_folders)
		return fail_input_hint("tracepin list shows the traces that are pinned", "%s needs a trace's folder",
				       subcommand->name);
	if (folders > subcommand->most_folders)
		return fail_input_hint("run it once for each", "%s takes one folder", subcommand->name);
	if (line->options.duration_ns && !line->options.interval_ns)
		return fail_input_hint("add -i 1s", "-d ends the intervals, but none were asked for");
	return 0;
}

/* Gives the exit status. One folder's failure does not stop the next. */
static int run_on_folders(struct command_line *line, const struct subcommand *subcommand)
{
	int status = 0;

	for (size_t i = 1; i == 1 || i < line->operands.count; i++) {
		line->options.folder = i < line->operands.count ? line->operands.items[i] : NULL;
		if (subcommand->run(&line->options))
			status = error_report();
	}
	return status;
}

static int run(struct command_line *line, int argc, char **argv)
{
	const struct option *accepted = with_released_abbreviations(
		long_options, " format output top interval duration file help version ", &line->options.arena);

	for (int code; (code = getopt_long(argc, argv, "-:o:i:d:x:h", accepted, NULL)) != -1;) {
		if (code == 'h' || code == 'V') {
			fputs(code == 'h' ? help : "tracepin (Probekit) " PROBEKIT_VERSION "\n", stdout);
			return 0;
		}
		if (code == '?' || code == ':' ? fail_bad_option(code, argv, long_options)
					       : take_option(line, code, optarg))
			return error_report();
	}
	while (optind < argc)
		take_option(line, OPERAND_CODE, argv[optind++]);
	const struct subcommand *subcommand = find_subcommand(&line->operands);

	if (!subcommand || check_use(line, subcommand) || debug_files_configure(&line->options.debug_folders))
		return error_report();
	return run_on_folders(line, subcommand);
}

int main(int argc, char **argv)
{
	struct command_line line = { 0 };

	launch_prepare_tracer();
	int status = run(&line, argc, argv);

	arena_free(&line.options.arena);
	return status;
}
