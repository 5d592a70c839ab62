#include "cli/settle.h"

#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/application.h"
#include "output/output.h"

#define DEFAULT_FREQUENCY 99
/* A history of sessions runs all day, and is read by the second or the minute. */
#define HISTORY_FREQUENCY 19
/* How much of a CPU --wall=sample may take, in thousandths. */
#define LOOK_PERMILLE 50
#define LOOK_PERMILLE_WITH_APPLICATION 8
#define LOOK_PERMILLE_WITH_FREQUENCY 250

static const struct value_spec duration_value = { .text = "duration", .source = VALUE_DURATION };

struct conflict {
	bool is_there;
	const char *problem, *next_step;
};

static int refuse_first(const struct conflict *conflicts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (conflicts[i].is_there)
			return fail_input_hint(conflicts[i].next_step, "%s", conflicts[i].problem);
	return 0;
}

static int settle_scope(struct invocation *invocation)
{
	struct request *request = &invocation->request;
	bool names_running = request->pids.count || request->tids.count;

	if (!invocation->is_for_all && !request->tids.count && !request->cgroup)
		request->command = invocation->launched;
	request->has_timing_command = invocation->launched && !request->command;
	const struct conflict conflicts[] = {
		{ invocation->is_for_all && (names_running || request->cgroup),
		  "-a traces everything, so it cannot go with -p, -t or --cgroup", "leave one out" },
		{ request->waits && !request_names_processes(request), "--wait needs a process to watch",
		  "add -p PID, or name the library with -x FILE" },
		{ request->no_follow && !request_names_processes(request), "--no-follow needs a process",
		  "add -p PID or -- COMMAND" },
		{ request->waits_for_children && (request->no_follow || request->tids.count),
		  "--no-follow and -t leave out the descendants, so they cannot go with --wait-children",
		  "leave one out" },
		{ request->waits_for_children && !request->pids.count && !invocation->launched,
		  "--wait-children needs a process whose descendants to wait for", "add -p PID or -- COMMAND" },
		{ request->waits_for_children && request->pids.count && request->has_timing_command,
		  "with both -p and --cgroup a command is not followed, so it cannot go with --wait-children",
		  "leave out the command, to wait for the descendants of -p" },
		{ invocation->has_gate_reach && !request->starts.count && !request->stops.count &&
			  !request->withins.count,
		  "--gate has no gate to apply to", "add --start, --stop or --within" },
	};

	request->no_follow |= request->tids.count > 0;
	return refuse_first(conflicts, COUNT_OF(conflicts));
}

static int settle_sampling(struct invocation *invocation)
{
	struct request *request = &invocation->request;
	const struct conflict conflicts[] = {
		{ request->probes.count || invocation->operands.count,
		  "stateprof samples, so it takes no probe to trace",
		  request->wall && invocation->operands.count && text_equals(invocation->operands.items[0], "sample")
			  ? "write --wall=sample, with no space"
			  : "a command goes after --, and a probe in --mark, --phase, --start or --within" },
		{ request->spans || request->sum || request->hist || request->printed.count,
		  "spans, --sum, --hist and --print are for probes, not for samples",
		  "use sdttrace or functrace, which have the state too: --by state" },
	};

	if (refuse_first(conflicts, COUNT_OF(conflicts)))
		return -1;
	request->sampled = perf_counter_named(invocation->event_name ?: "cpu-clock");
	if (!request->sampled)
		return -1;
	if (request->wall && !request->sampled->is_clock)
		return fail_input_hint("leave one out", "--wall adds time, so it cannot go with --event %s",
				       request->sampled->name);
	if (invocation->wall_method == WALL_SAMPLE)
		request->look_permille = request->frequency	? LOOK_PERMILLE_WITH_FREQUENCY
					 : request->application ? LOOK_PERMILLE_WITH_APPLICATION
								: LOOK_PERMILLE;
	/* The kernel's own events are rare enough to take every one, which makes their totals exact. */
	if (!request->frequency && request->sampled->is_software && !request->sampled->is_clock)
		request->period = 1;
	else if (!request->frequency)
		request->frequency =
			request->application && request->record_path ? HISTORY_FREQUENCY : DEFAULT_FREQUENCY;
	else if (request->sampled->is_software && !request->sampled->is_clock)
		log_warning("with -F, the totals of %s are rough, as they come in bursts; without it they are exact",
			    request->sampled->name);
	request->totals = true;
	request->wants_whole_stacks = output_wants_stacks(invocation->format) || request->pin_folder;
	request->wants_leaf = invocation->is_live || !invocation->format || text_equals(invocation->format, "text");
	return 0;
}

/* --brief and --sort want the figures of a histogram: of what is added up, or else of the spans' durations. */
static void imply_histogram(struct invocation *invocation)
{
	struct request *request = &invocation->request;
	const struct layout *layout = &invocation->layout;

	if (!request->hist && (layout->is_brief || layout->order > (request->sum ? FIGURE_AVG : FIGURE_COUNT)))
		request->hist = request->sum ?: request->spans ? &duration_value : NULL;
	request->totals |= layout->is_brief || layout->order;
}

static int settle_tracing(struct invocation *invocation)
{
	struct request *request = &invocation->request;

	imply_histogram(invocation);
	request->totals |= request->keys.count || request->sum || request->hist || invocation->top ||
			   request->interval_ns || request->record_path || invocation->is_live ||
			   (request->adds_stack && !request->slowest && output_wants_stacks(invocation->format));
	const struct conflict conflicts[] = {
		{ request->frequency || invocation->event_name || request->wall,
		  "-F, --event and --wall are for sampling", "use stateprof" },
		{ request->totals && request->printed.count && !request->slowest,
		  "--print shows single events, but totals were asked for", "to total by a value, use --by" },
		{ request->match.count > 2, "--match takes one key, not several",
		  "write --match VALUE, or --match START,END where the two ends spell it differently" },
		{ request->graphs &&
			  (request->totals || request->slowest || request->ends.count || request->match.count),
		  "--graph shows single calls, so it cannot go with totals, --slowest, --end or --match",
		  "to keep only the slow trees, add -f 'duration > 1ms'" },
		{ request->graphs && request->unfinished,
		  "--graph draws the calls that returned, so it cannot go with --unfinished",
		  "use --span in place of --graph" },
		{ request->graphs && request->gate_reach != PK_GATE_THREAD, "--graph follows each thread by itself",
		  "leave out --gate" },
	};

	return refuse_first(conflicts, COUNT_OF(conflicts));
}

static int settle_pins(const struct invocation *invocation)
{
	const struct request *request = &invocation->request;
	const struct conflict conflicts[] = {
		{ request->detaches && request_streams(request), "nothing would read single events after --detach",
		  "ask for totals with -c, --by, --sum, --hist or --latency" },
		{ (request->detaches || request->shares_pins) && !request->pin_folder,
		  "--detach and --share need a folder to pin the trace in", "add --pin /sys/fs/bpf/NAME" },
		{ request->pin_folder && !request->totals, "--pin keeps totals, but none were asked for",
		  "add -c, --by, --sum, --hist or --latency" },
		{ request->pin_folder && request->unwind == UNWIND_DWARF,
		  "a pinned trace has no process to unwind its stacks", "leave out --unwind dwarf" },
		{ request->detaches && (invocation->duration_ns || request->event_limit || request->interval_ns ||
					invocation->output_path),
		  "-d, -n, -i and -o need the tracer to stay, so they cannot go with --detach",
		  "read the trace with tracepin show, and end it with tracepin remove" },
		{ request->detaches && invocation->launched && !request->command,
		  "with -a, -t or --cgroup a command only times the trace, so it cannot go with --detach",
		  "leave out the command, and end the trace with tracepin remove" },
		{ request->detaches && request->look_permille,
		  "--wall=sample needs the tracer to stay, so it cannot go with --detach", "use the exact --wall" },
		{ invocation->is_live && (request->detaches || request->interval_ns),
		  "--live keeps the terminal for its own table, so it cannot go with -i or --detach", "leave one out" },
		{ request->detaches && request->record_path,
		  "--record needs the tracer to stay, so it cannot go with --detach",
		  "run it as a service: see probekit-record.service among the examples" },
		{ request->keep_ns && !request->record_path, "--keep bounds a recording, but none was asked for",
		  "add --record FILE" },
		{ request->detaches && request->waits, "--wait needs the tracer to stay, so it cannot go with --detach",
		  "name the library with -x FILE" },
		{ request->detaches && request->waits_for_children,
		  "--wait-children needs the tracer to stay, so it cannot go with --detach",
		  "leave it out: a detached trace follows the descendants until tracepin remove" },
	};

	return refuse_first(conflicts, COUNT_OF(conflicts));
}

static unsigned content_of(const struct request *request)
{
	unsigned content = request->interval_ns ? OUTPUT_INTERVALS : 0;
	bool is_by_stack = request->adds_stack && !request->slowest;

	if (request->sampled)
		return content | OUTPUT_PROFILE;
	vec_each(key, &request->keys)
		is_by_stack |= key->source == VALUE_STACK;
	if (request->totals)
		content |= is_by_stack ? OUTPUT_TOTALS_BY_STACK : OUTPUT_TOTALS;
	if (request_streams(request))
		content |= request->graphs ? OUTPUT_CALL_TREES : request->spans ? OUTPUT_SPANS : OUTPUT_EVENTS;
	return content;
}

static int parse_operands(struct invocation *invocation)
{
	vec_each(operand, &invocation->operands) {
		struct probe_spec probe;

		if (probe_parse(*operand, invocation->command->bare_word, &invocation->arena, &probe))
			return access(*operand, X_OK) ? -1 : fail_hint("a command to run goes after --");
		vec_push(&invocation->arena, &invocation->request.probes, probe);
	}
	return 0;
}

int invocation_settle(struct invocation *invocation)
{
	struct request *request = &invocation->request;

	if (invocation->wants_latency && request->hist && request->hist->source != VALUE_DURATION)
		return fail_input_hint("use --span in its place", "--latency is a histogram of durations, not of %s",
				       request->hist->text);
	if (invocation->wants_latency)
		request->hist = &duration_value;
	request->spans |= invocation->wants_latency || request->slowest || request->ends.count ||
			  request->match.count || request->graphs || request->unfinished;
	request->wants_places = output_wants_places(invocation->format);
	invocation->own_filter = invocation->request.filter_text;
	if (settle_scope(invocation) || application_settle(invocation) ||
	    (invocation->command->samples ? settle_sampling(invocation)
					  : settle_tracing(invocation) || parse_operands(invocation)) ||
	    settle_pins(invocation) ||
	    figure_check(invocation->layout.order, request->sum, request->hist, request->sampled))
		return -1;
	return output_check(invocation->format, content_of(request));
}
