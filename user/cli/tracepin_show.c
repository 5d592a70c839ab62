/* tracepin show and tracepin metrics. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/replacement.h"
#include "binary/elf/binary.h"
#include "cli/start_line.h"
#include "cli/stop.h"
#include "cli/tables.h"
#include "cli/tracepin.h"
#include "output/partial.h"
#include "report/silent_markers.h"

#define PARTIAL_BY_CHANGED_FILE ((unsigned)PROBEKIT_PARTIAL_OVERWRITTEN | PROBEKIT_PARTIAL_REPLACED)

struct showing {
	struct tracepin_options *options;
	struct pinned pinned;
	struct symbolizer *symbolizer;
	struct totals_source totals;
	struct replacement replacement;
	struct output *output;
	struct summary changes; /* only what it says of files */
};

static unsigned content_of(const struct showing *showing)
{
	unsigned content = showing->options->interval_ns ? OUTPUT_INTERVALS : 0;

	if (showing->totals.schema->profile.event)
		return content | OUTPUT_PROFILE;
	return content | (showing->totals.maps.stacks >= 0 ? OUTPUT_TOTALS_BY_STACK : OUTPUT_TOTALS);
}

static int add_named_file(struct symbolizer *symbolizer, const char *path)
{
	struct binary *elf = binary_open(path);
	__u8 build_id[PROBEKIT_BUILD_ID_SIZE] = { 0 };

	if (!elf)
		return -1;
	size_t size = elf->build_id_size;

	memcpy(build_id, elf->build_id, MIN(size, sizeof(build_id)));
	binary_close(elf);
	symbolizer_add_hint(symbolizer, build_id, path);
	return size ? 0 : fail_input("%s has no build ID, so no frame can be matched to it", path);
}

static int prepare_stacks(struct showing *showing)
{
	const struct schema_profile *profile = &showing->totals.schema->profile;

	showing->symbolizer = symbolizer_new(SYMBOLIZE_PINNED);
	vec_each(file, &showing->pinned.description.files)
		symbolizer_add_hint(showing->symbolizer, file->build_id, file->path);
	vec_each(path, &showing->options->files)
		if (add_named_file(showing->symbolizer, *path))
			return -1;
	/* Naming is the slow part, and a profile's metrics have no use for it. */
	if (showing->totals.maps.stacks >= 0 &&
	    !(showing->options->is_for_metrics && profile->event && !profile->is_by_stack))
		showing->totals.stacks = stacks_new(showing->symbolizer, showing->totals.maps.stacks, true, 0);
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
		.start_unix_ns = showing->pinned.meta->start_unix_ns,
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
	const struct pinned *pinned = &showing->pinned;
	struct arena *arena = &showing->options->arena;
	size_t skipped = 0;

	vec_each(probe, &showing->totals.schema->probes)
		skipped += probe->is_skipped;
	if (skipped)
		log_warning("probes that could not be attached, and so are left out: %zu", skipped);
	if (showing->options->is_for_metrics)
		return;
	log_line("Totals of %s %s since %s. %s", describe_schema(showing->totals.schema, arena) ?: "no probe",
		 pinned->meta->scope, describe_start(pinned, arena), endings[pinned->state]);
	if (pinned->state == PINNED_DETACHED && !probekit_extension(pinned->meta))
		log_line("An older Probekit pinned it, so changed files and partial rows cannot be flagged.");
}

static struct table *read_totals(struct showing *showing)
{
	if (pinned_update(&showing->pinned))
		return NULL;
	check_probed_files(&showing->pinned, &showing->options->arena, &showing->changes);
	pinned_flush_waits(&showing->pinned);
	return totals_read(&showing->totals);
}

/* False if Ctrl-C came first. */
static bool sleep_until(uint64_t time_ns)
{
	for (uint64_t now; !stop_requests && (now = monotonic_ns()) < time_ns;)
		poll_until_stop(NULL, 0, time_ns - now, 0);
	return !stop_requests;
}

/* `totals` starts as the reading that the first interval is measured from, and ends as the last, or as NULL. */
static int show_intervals(struct showing *showing, struct table **totals)
{
	const struct tracepin_options *options = showing->options;
	uint64_t start_ns = monotonic_ns(), step = options->interval_ns;
	uint64_t end_ns = options->duration_ns ? start_ns + options->duration_ns : UINT64_MAX;
	struct period period = { .time_ns = start_ns };
	int failed = 0;

	for (bool goes_on = true; goes_on && !failed && pinned_is_running(&showing->pinned);) {
		uint64_t next_ns = start_ns + ((monotonic_ns() - start_ns) / step + 1) * step;
		struct table *before = *totals;

		goes_on = sleep_until(MIN(next_ns, end_ns)) && next_ns < end_ns;
		uint64_t now = monotonic_ns();

		period = (struct period){ .number = period.number + 1,
					  .time_ns = now,
					  .length_ns = now - period.time_ns };
		*totals = read_totals(showing);
		struct table *change = *totals ? table_subtract(*totals, before) : NULL;

		failed = !change || show_totals(showing->output, showing->totals.schema, change, options->top, &period);
		table_free(change);
		table_free(before);
	}
	if (!failed && period.number && !pinned_is_running(&showing->pinned))
		log_line("The trace has stopped.");
	return failed ? -1 : 0;
}

static int show_whole(struct showing *showing, struct table *totals)
{
	const struct tracepin_options *options = showing->options;
	const struct pinned *pinned = &showing->pinned;
	struct summary summary;

	if (totals_read_counters(&pinned->maps, &summary))
		return -1;
	summary.events = totals_count_hits(totals);
	summary.missed += pinned_missed(pinned);
	summary.elapsed_ns = pinned_elapsed_ns(pinned);
	summary.unheld = pinned->meta->head.counters.unheld;
	if (summary.unheld)
		log_warning("unheld: %" PRIu64
			    " (times that a process went on before its new code was probed, so hits may be missing)",
			    summary.unheld);
	summary.is_old_pin = !(pinned->meta->head.flags & PROBEKIT_COUNTS_UNMATCHED);
	summary.is_pinned = true;
	summary.has_stopped = !pinned_is_running(pinned);
	summary.schema = showing->totals.schema;
	summary.changed_files = showing->changes.changed_files;
	summary.file_changes = showing->changes.file_changes;
	summary.unchecked_files = showing->changes.unchecked_files;
	/* Those that a changed file has made partial were warned of with the file. */
	warn_of_partial_rows(summary.schema, summary.changed_files.count ? ~PARTIAL_BY_CHANGED_FILE : ~0U);
	if (!options->is_for_metrics)
		explain_silent_rows(summary.schema, totals);
	int failed = show_totals(showing->output, showing->totals.schema, totals, options->top,
				 options->interval_ns ? &(struct period){ .is_total = true } : NULL);

	return output_summary(showing->output, &summary) | failed;
}

static int show(struct showing *showing)
{
	if (pinned_open(&showing->pinned, showing->options->folder) || pinned_open_maps(&showing->pinned))
		return -1;
	showing->totals = (struct totals_source){ &showing->pinned.description.schema, .maps = showing->pinned.maps };
	if (output_check(showing->options->format, content_of(showing)) || prepare_stacks(showing))
		return -1;
	struct table *totals = read_totals(showing);

	stop_on_signals();
	int failed = !totals || open_output(showing);

	if (!failed)
		tell_of_trace(showing);
	failed = failed || (showing->options->interval_ns && show_intervals(showing, &totals)) ||
		 show_whole(showing, totals);
	table_free(totals);
	return failed;
}

int tracepin_show(struct tracepin_options *options)
{
	struct showing showing = { .options = options };
	int failed = show(&showing);
	bool reader_left = showing.output && output_reader_left(showing.output);

	failed |= output_close(showing.output);
	failed |= replacement_close(&showing.replacement, !failed);
	stacks_free(showing.totals.stacks);
	if (showing.symbolizer)
		symbolizer_free(showing.symbolizer);
	pinned_close(&showing.pinned);
	return failed && !reader_left ? -1 : 0;
}
