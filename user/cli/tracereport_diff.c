#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/tracereport_input.h"
#include "output/diff.h"
#include "output/losses.h"

struct comparing {
	struct tracereport_options *options;
	struct recording_source recordings[DIFF_SIDES];
	struct table *tables[DIFF_SIDES];
	struct summary summaries[DIFF_SIDES];
	struct output *output;
};

static int check_comparable(struct comparing *comparing)
{
	struct tracereport_options *options = comparing->options;
	const struct recording_source *recordings = comparing->recordings;
	const char *before = recording_shape_text(&recordings[DIFF_BEFORE].projection.shape, &options->arena);
	const char *after = recording_shape_text(&recordings[DIFF_AFTER].projection.shape, &options->arena);

	if (text_equals(before, after))
		return output_check(options->format, report_input_content(&recordings[DIFF_AFTER]));
	error_set(STATUS_BAD_INPUT, "%s holds %s, but %s holds %s", options->input.path, before, options->other.path,
		  after);
	return fail_hint("if only their keys differ, name those that both have with --by");
}

static int read_side(struct comparing *comparing, enum diff_side side)
{
	struct recording_source *recording = &comparing->recordings[side];
	struct summary *summary = &comparing->summaries[side];
	struct arena *arena = &comparing->options->arena;

	report_input_tell_coverage(recording, side == DIFF_BEFORE ? "Before:" : "After: ", arena);
	comparing->tables[side] = source_read_totals(&recording->base);
	if (!comparing->tables[side] || source_read_summary(&recording->base, summary))
		return -1;
	summary->events = totals_count_hits(comparing->tables[side]);
	warn_of_losses(summary);
	report_input_tell_losses(recording, summary, arena);
	return 0;
}

static int compare(struct comparing *comparing)
{
	struct tracereport_options *options = comparing->options;
	bool draws_stacks = output_wants_stacks(options->format);
	struct recording_query query = { .detail = draws_stacks ? STACKS_WHOLE : STACKS_NONE };

	if (output_check_diff(options->format) ||
	    report_input_open(options, &options->input, query, &comparing->recordings[DIFF_BEFORE]) ||
	    report_input_open(options, &options->other, query, &comparing->recordings[DIFF_AFTER]) ||
	    check_comparable(comparing))
		return -1;
	comparing->output = output_open(&(struct output_options){ .format = options->format,
								  .path = options->output_path,
								  .fd = STDOUT_FILENO,
								  .layout = options->layout });
	if (!comparing->output || read_side(comparing, DIFF_BEFORE) || read_side(comparing, DIFF_AFTER))
		return -1;
	struct profile profile =
		totals_as_profile(&comparing->recordings[DIFF_AFTER].schema, comparing->tables[DIFF_AFTER], 0);
	struct diff diff = {
		.tables = { comparing->tables[DIFF_BEFORE], comparing->tables[DIFF_AFTER] },
		.elapsed_ns = { comparing->summaries[DIFF_BEFORE].elapsed_ns,
				comparing->summaries[DIFF_AFTER].elapsed_ns },
		.profile = profile.event ? &profile : NULL,
		.joins_waits = !draws_stacks,
	};

	diff_compare(&diff, options->top);
	int failed = output_diff(comparing->output, &diff, comparing->summaries);

	diff_free(&diff);
	return failed;
}

int tracereport_diff(struct tracereport_options *options)
{
	struct comparing comparing = { .options = options };
	int failed = compare(&comparing);
	bool reader_left = comparing.output && output_reader_left(comparing.output);

	failed |= output_close(comparing.output);
	for (int side = 0; side < DIFF_SIDES; side++) {
		table_free(comparing.tables[side]);
		recording_close(&comparing.recordings[side]);
	}
	return failed && !reader_left ? -1 : 0;
}
