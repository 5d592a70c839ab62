#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/tables.h"
#include "cli/tracereport_input.h"

struct showing {
	struct tracereport_options *options;
	struct recording_source recording;
	struct timeline *timeline;
	bool shows_steps;
	struct output *output;
};

static enum stack_detail detail_for(const struct tracereport_options *options)
{
	if (output_wants_stacks(options->format))
		return STACKS_WHOLE;
	bool is_text = !options->format || text_equals(options->format, "text");

	return is_text && !options->layout.is_brief ? STACKS_TOP_FUNCTIONS : STACKS_NONE;
}

static int check_format(const struct showing *showing)
{
	const struct recording_shape *recorded = &showing->recording.catalog.shape;
	const struct schema *schema = &showing->recording.schema;
	const struct tracereport_options *options = showing->options;
	unsigned content = report_input_content(&showing->recording);

	if (content == OUTPUT_TOTALS && output_wants_stacks(options->format) && output_check(options->format, content))
		return fail_input_hint(memchr(recorded->is_stack, true, recorded->key_count)
					       ? "add stack to --by"
					       : "the recording has none: record with --by stack, or use text or json",
				       "--format %s draws stacks", options->format);
	return output_check(options->format, content | (showing->shows_steps ? OUTPUT_INTERVALS : 0)) ||
	       figure_check(options->layout.order, schema->sum.name, schema->hist.name, schema->profile.event);
}

static int open_output(struct showing *showing)
{
	struct tracereport_options *options = showing->options;

	showing->output = output_open(&(struct output_options){
		.format = options->format,
		.path = options->output_path,
		.fd = STDOUT_FILENO,
		.title = report_input_title(&showing->recording, &options->arena),
		.start_unix_ns = showing->recording.time.start_ns,
		.layout = options->layout,
	});
	return showing->output ? 0 : -1;
}

static int show_steps(struct showing *showing)
{
	struct recording_source *recording = &showing->recording;
	int failed = 0;

	while (!failed && recording_has_next_step(recording)) {
		struct period period;
		struct table *change = recording_next_step(recording, &period);

		failed = !change ||
			 show_totals(showing->output, &recording->schema, change, showing->options->top, &period);
		table_free(change);
	}
	return failed;
}

static int show_whole(struct showing *showing)
{
	struct trace_source *source = &showing->recording.base;
	struct table *totals = source_read_totals(source);
	struct summary summary;

	if (!totals)
		return -1;
	int failed = source_read_summary(source, &summary);

	summary.events = totals_count_hits(totals);
	output_set_duration(showing->output, summary.elapsed_ns);
	output_set_timeline(showing->output, showing->timeline);
	failed |= show_totals(showing->output, source_schema(source), totals, showing->options->top,
			      showing->shows_steps ? &(struct period){ .is_total = true, .is_unix_time = true } : NULL);
	failed |= output_summary(showing->output, &summary);
	report_input_tell_losses(&showing->recording, &summary, &showing->options->arena);
	table_free(totals);
	return failed;
}

static int show(struct showing *showing)
{
	struct tracereport_options *options = showing->options;

	/* For a format that draws a timeline, -i is the length of its steps. */
	if (output_wants_timeline(options->format))
		showing->timeline = timeline_new(options->interval_ns);
	showing->shows_steps = options->interval_ns && !showing->timeline;
	struct recording_query query = { .detail = detail_for(options),
					 .step_ns = options->interval_ns,
					 .timeline = showing->timeline };

	if (report_input_open(options, &options->input, query, &showing->recording) || check_format(showing) ||
	    open_output(showing))
		return -1;
	report_input_tell_coverage(&showing->recording, "Totals of", &options->arena);
	return (showing->shows_steps && show_steps(showing)) || show_whole(showing) ? -1 : 0;
}

int tracereport_show(struct tracereport_options *options)
{
	struct showing showing = { .options = options };
	int failed = show(&showing);
	bool reader_left = showing.output && output_reader_left(showing.output);

	failed |= output_close(showing.output);
	timeline_free(showing.timeline);
	recording_close(&showing.recording);
	return failed && !reader_left ? -1 : 0;
}
