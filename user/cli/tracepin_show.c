#include "cli/tracepin_show.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/replacement.h"
#include "cli/start_line.h"
#include "cli/stop.h"
#include "cli/tables.h"
#include "output/partial.h"
#include "report/silent_markers.h"
#include "report/totals.h"
#include "store/pin/open_spans.h"

#define PARTIAL_BY_CHANGED_FILE ((unsigned)PROBEKIT_PARTIAL_OVERWRITTEN | PROBEKIT_PARTIAL_REPLACED)

struct showing {
	struct tracepin_options *options;
	struct pin_source pin;
	const struct schema *schema;
	struct intervals intervals; /* without -i, it only holds the one reading */
	struct replacement replacement;
	struct output *output;
};

static unsigned content_of(const struct showing *showing)
{
	unsigned content = showing->options->interval_ns ? OUTPUT_INTERVALS : 0;

	if (showing->schema->profile.event)
		return content | OUTPUT_PROFILE;
	return content | (pin_source_has_stacks(&showing->pin) ? OUTPUT_TOTALS_BY_STACK : OUTPUT_TOTALS);
}

static int prepare_stacks(struct showing *showing)
{
	const struct schema_profile *profile = &showing->schema->profile;

	vec_each(path, &showing->options->files)
		if (pin_source_add_file(&showing->pin, *path))
			return -1;
	if (output_wants_places(showing->options->format))
		symbolizer_keep_places(showing->pin.maps.symbolizer);
	/* A profile's metrics do not show its stacks. */
	if (showing->options->is_for_metrics && profile->event && !profile->is_by_stack)
		pin_source_skip_stacks(&showing->pin);
	return 0;
}

static int open_output(struct showing *showing)
{
	struct tracepin_options *options = showing->options;
	struct output_options wanted = {
		.format = options->format,
		.path = options->output_path,
		.fd = STDOUT_FILENO,
		.stopping = &stop_requests,
		.title = pin_path_title(options->folder, &options->arena),
		.start_unix_ns = showing->pin.pinned.meta->start_unix_ns,
		.layout = options->layout,
	};

	if (options->is_for_metrics && wanted.path && can_be_replaced(wanted.path)) {
		if (replacement_open(&showing->replacement, wanted.path))
			return -1;
		wanted.path = NULL;
		wanted.fd = showing->replacement.fd;
	}
	showing->output = output_open(&wanted);
	return showing->output ? 0 : -1;
}

static void tell_of_trace(struct showing *showing)
{
	static const char *const endings[] = {
		[PINNED_ATTACHED] = "Its tracer is still running.",
		[PINNED_DETACHED] = "It is still running.",
		[PINNED_STOPPED] = "It has stopped.",
		[PINNED_KILLED] = "It has stopped, as its tracer was killed.",
	};
	const struct pinned *pinned = &showing->pin.pinned;
	struct arena *arena = &showing->options->arena;
	size_t skipped = 0;

	vec_each(probe, &showing->schema->probes)
		skipped += probe->is_skipped;
	if (skipped)
		log_warning("probes that could not be attached, and so are left out: %zu", skipped);
	if (showing->options->is_for_metrics)
		return;
	log_line("Totals of %s %s since %s. %s", describe_schema(showing->schema, arena) ?: "no probe",
		 pinned->meta->scope, describe_time(pinned->meta->start_unix_ns, arena), endings[pinned->state]);
	if (pinned->state == PINNED_DETACHED && !probekit_extension(pinned->meta))
		log_line("An older Probekit pinned it, so changed files and partial rows cannot be flagged.");
}

/* False if Ctrl-C came first. */
static bool sleep_until(uint64_t time_ns)
{
	for (uint64_t now; !stop_requests && (now = monotonic_ns()) < time_ns;)
		poll_until_stop(NULL, 0, time_ns - now, 0);
	return !stop_requests;
}

static int show_intervals(struct showing *showing)
{
	const struct tracepin_options *options = showing->options;
	const struct pinned *pinned = &showing->pin.pinned;
	struct intervals *intervals = &showing->intervals;
	uint64_t start_ns = intervals->period.time_ns;
	uint64_t end_ns = options->duration_ns ? start_ns + options->duration_ns : UINT64_MAX;

	for (bool goes_on = true; goes_on && pinned_is_running(pinned);) {
		uint64_t next_ns = interval_end_ns(start_ns, options->interval_ns, monotonic_ns());

		goes_on = sleep_until(MIN(next_ns, end_ns)) && next_ns < end_ns;
		if (show_next_interval(showing->output, intervals, options->top))
			return -1;
	}
	if (intervals->period.number && !pinned_is_running(pinned))
		log_line("The trace has stopped.");
	return 0;
}

/* It shows the latest reading, which with -i is the one that ended the last interval. */
static int show_whole(struct showing *showing)
{
	const struct tracepin_options *options = showing->options;
	struct table *totals = showing->intervals.totals;
	struct summary summary;

	if (source_read_summary(&showing->pin.base, &summary))
		return -1;
	output_set_duration(showing->output, summary.elapsed_ns);
	/* A metric is a counter, which must not fall again when an open span ends. */
	if (!options->is_for_metrics && pin_add_open_spans(&showing->pin, totals, &summary))
		return -1;
	summary.events = totals_count_hits(totals);
	if (summary.unheld)
		log_warning("unheld: %" PRIu64
			    " (times that a process went on before its new code was probed, so hits may be missing)",
			    summary.unheld);
	/* Those that a changed file has made partial were warned of with the file. */
	warn_of_partial_rows(showing->schema, summary.changed_files.count ? ~PARTIAL_BY_CHANGED_FILE : ~0U);
	if (!options->is_for_metrics)
		explain_silent_markers(&summary, totals);
	int failed = show_totals(showing->output, showing->schema, totals, options->top,
				 options->interval_ns ? &(struct period){ .is_total = true } : NULL);

	return output_summary(showing->output, &summary) | failed;
}

static int show(struct showing *showing)
{
	struct trace_source *source = &showing->pin.base;

	if (pin_source_open(&showing->pin, showing->options->folder))
		return -1;
	showing->schema = source_schema(source);
	if (output_check(showing->options->format, content_of(showing)) || prepare_stacks(showing) ||
	    figure_check(showing->options->layout.order, showing->schema->sum.name, showing->schema->hist.name,
			 showing->schema->profile.event))
		return -1;
	struct table *totals = source_read_totals(source);

	stop_on_signals();
	if (!totals || open_output(showing)) {
		table_free(totals);
		return -1;
	}
	tell_of_trace(showing);
	showing->intervals = intervals_begin(source, totals, monotonic_ns());
	return (showing->options->interval_ns && show_intervals(showing)) || show_whole(showing) ? -1 : 0;
}

int tracepin_show(struct tracepin_options *options)
{
	struct showing showing = { .options = options };
	int failed = show(&showing);
	bool reader_left = showing.output && output_reader_left(showing.output);

	failed |= output_close(showing.output);
	failed |= replacement_close(&showing.replacement, !failed);
	intervals_free(&showing.intervals);
	pin_source_close(&showing.pin);
	return failed && !reader_left ? -1 : 0;
}
