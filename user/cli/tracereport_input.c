#include "cli/tracereport_input.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/same_file.h"
#include "cli/start_line.h"
#include "output/content.h"
#include "output/partial.h"

#define MOST_LISTED 5
/* The length of "2026-03-01 ". */
#define DATE_LENGTH 11

static const char *describe_range(struct time_range range, struct arena *arena)
{
	const char *start = describe_time(range.start_ns, arena), *end = describe_time(range.end_ns, arena);
	bool is_one_day = strlen(end) > DATE_LENGTH && strncmp(start, end, DATE_LENGTH) == 0;

	return arena_printf(arena, "from %s to %s", start, is_one_day ? end + DATE_LENGTH : end);
}

static const char *describe_length(uint64_t ns, struct arena *arena)
{
	uint64_t seconds = (ns + NS_PER_SECOND / 2) / NS_PER_SECOND;

	if (seconds < 60)
		return arena_printf(arena, "%.1fs", (double)ns / (double)NS_PER_SECOND);
	if (seconds < 3600)
		return arena_printf(arena, "%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
	return arena_printf(arena, "%" PRIu64 "h%02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
}

static const char *zone_at(uint64_t unix_ns)
{
	struct tm parts;

	return localtime_r(&(time_t){ (time_t)(unix_ns / NS_PER_SECOND) }, &parts) ? parts.tm_zone : "";
}

/* A table of zeros would say that nothing happened then. */
static int fail_empty_range(const struct recording_source *recording, struct arena *arena)
{
	struct time_range whole = recording->catalog.time;

	error_set(STATUS_BAD_INPUT, "%s has nothing for that time", recording->database.path);
	if (!recording->catalog.intervals.count)
		return fail_hint("its first second has not been written yet");
	vec_each(gap, &recording->gaps)
		error_hint("nothing was recorded %s", describe_range(*gap, arena));
	return fail_hint("it runs %s %s", describe_range(whole, arena), zone_at(whole.end_ns));
}

int report_input_open(struct tracereport_options *options, const struct report_input *input,
		      struct recording_query query, struct recording_source *recording)
{
	query.by = options->by;
	query.filter = options->filter;
	query.filter_text = options->filter_text;
	if (recording_open(recording, input->path) || check_output_spares(options->output_path, input->path) ||
	    time_range_parse(input->from, input->to, recording->catalog.time, &query.range) ||
	    recording_select(recording, &query))
		return -1;
	if (!recording->intervals.count && (input->from.text || input->to.text || options->other.path))
		return fail_empty_range(recording, &options->arena);
	return 0;
}

unsigned report_input_content(const struct recording_source *recording)
{
	const struct recording_shape *shape = &recording->projection.shape;

	if (shape->profile.event)
		return OUTPUT_PROFILE;
	return memchr(shape->is_stack, true, shape->key_count) ? OUTPUT_TOTALS_BY_STACK : OUTPUT_TOTALS;
}

const char *report_input_title(const struct recording_source *recording, struct arena *arena)
{
	const char *probes = describe_schema(&recording->schema, arena) ?: "no probe";

	if (!recording->runs.count)
		return probes;
	const struct recorded_run *last = recording->runs.items[recording->runs.count - 1];

	return arena_printf(arena, "%s %s, on %s", probes, last->scope, last->host);
}

static void list_stretches(const char *what, const time_range_list *stretches, struct arena *arena)
{
	uint64_t rest_ns = 0;

	for (size_t i = 0; i < stretches->count; i++) {
		uint64_t length_ns = stretches->items[i].end_ns - stretches->items[i].start_ns;

		if (i < MOST_LISTED)
			log_line("%s %s (%s).", what, describe_range(stretches->items[i], arena),
				 describe_length(length_ns, arena));
		else
			rest_ns += length_ns;
	}
	if (stretches->count > MOST_LISTED)
		log_line("%s %zu more times, for %s in all.", what, stretches->count - MOST_LISTED,
			 describe_length(rest_ns, arena));
}

static void tell_selection(const struct recording_source *recording)
{
	const char *last = recording->runs.items[recording->runs.count - 1]->selection;

	vec_each(run, &recording->runs) {
		if (strcmp((*run)->selection, last) != 0) {
			log_warning(
				"its runs did not count the same hits: one had %s, and the last %s; take one at a time "
				"with --from and --to",
				*(*run)->selection ? (*run)->selection : "no filter", *last ? last : "no filter");
			return;
		}
	}
	if (*last)
		log_line("It was recorded with %s.", last);
}

void report_input_tell_coverage(const struct recording_source *recording, const char *lead, struct arena *arena)
{
	size_t runs = recording->runs.count;

	if (!runs) {
		log_line("Nothing has been recorded yet.");
		return;
	}
	log_line("%s %s, %s %s (%s%s).", lead, report_input_title(recording, arena),
		 describe_range(recording->time, arena), zone_at(recording->time.end_ns),
		 describe_length(recording->covered_ns, arena),
		 runs > 1 ? arena_printf(arena, ", in %zu runs", runs) : "");
	tell_selection(recording);
	list_stretches("Gap: nothing was recorded", &recording->gaps, arena);
	vec_each(run, &recording->runs)
		if ((*run)->sample_ns != recording->schema.profile.sample_ns)
			log_warning("its runs sampled at different frequencies, so compare times and not counts of "
				    "samples, which folded stacks and top functions go by");
}

void report_input_tell_losses(const struct recording_source *recording, const struct summary *summary,
			      struct arena *arena)
{
	if (summary->unheld)
		log_warning("unheld: %" PRIu64
			    " (times that a process went on before its new code was probed, so hits may be missing)",
			    summary->unheld);
	vec_each(probe, &recording->schema.probes)
		if (probe->is_skipped)
			log_warning("some probes could not be attached, and so are left out");
	warn_of_partial_rows(&recording->schema, ~0U);
	list_stretches("The trace had losses", &recording->lossy, arena);
}
