#include "output/output.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "output/ending_hint.h"
#include "output/format.h"
#include "output/losses.h"

static const struct format *const formats[] = {
	&text_format, &json_format,  &folded_format,   &flame_format,
	&html_format, &pprof_format, &perfetto_format, &prometheus_format,
};

/* In the order of the bits of enum output_content. */
static const char *const content_names[] = {
	"single events",   "spans",	"call trees",	  "totals without stacks",
	"totals by stack", "a profile", "intervals (-i)", "a list of probes",
};

static const struct format *format_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (text_equals(formats[i]->name, name ?: text_format.name))
			return formats[i];
	return NULL;
}

static int hint_formats_that_show(unsigned content)
{
	struct buffer names = { 0 };

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (!(content & ~formats[i]->shows))
			put_format(&names, "%s%s", names.used ? ", " : "", formats[i]->name);
	put_char(&names, '\0');
	error_hint("formats that would work: %s", names.data);
	buffer_free(&names);
	return -1;
}

int output_check(const char *name, unsigned content)
{
	const struct format *format = format_named(name);

	if (!format) {
		error_set(STATUS_BAD_INPUT, "unknown format '%s'", name);
		return hint_formats_that_show(content);
	}
	unsigned missing = content & ~format->shows;

	if (!missing)
		return 0;
	error_set(STATUS_BAD_INPUT, "--format %s cannot show %s", format->name, content_names[__builtin_ctz(missing)]);
	if (format->paths && missing & (OUTPUT_EVENTS | OUTPUT_SPANS | OUTPUT_TOTALS))
		error_hint("it shows totals by stack: add -c --by stack");
	return hint_formats_that_show(content);
}

bool output_wants_stacks(const char *name)
{
	const struct format *format = format_named(name);

	return format && format->paths;
}

bool output_wants_places(const char *name)
{
	return format_named(name) == &pprof_format;
}

bool output_wants_timeline(const char *name)
{
	const struct format *format = format_named(name);

	return format && format->wants_timeline;
}

void output_set_timeline(struct output *output, const struct timeline *timeline)
{
	output->timeline = timeline;
}

void output_set_duration(struct output *output, uint64_t duration_ns)
{
	output->duration_ns = duration_ns;
}

struct output *output_open(const struct output_options *options)
{
	if (output_check(options->format, 0) < 0)
		return NULL;
	struct output *output = xcalloc(1, sizeof(*output));

	if (writer_open(&output->writer, options->path, options->fd, options->stopping) < 0) {
		free(output);
		return NULL;
	}
	output->format = format_named(options->format);
	output->state = xcalloc(1, output->format->state_size);
	output->title = options->title ? xstrdup(options->title) : NULL;
	output->scope = options->scope ? xstrdup(options->scope) : NULL;
	output->start_unix_ns = options->start_unix_ns;
	output->is_quiet = options->is_quiet;
	output->layout = options->layout;
	if (output->format == &pprof_format && output->writer.is_terminal) {
		output_close(output);
		(void)fail_input_hint("add -o FILE", "--format pprof is binary, and the output is a terminal");
		return NULL;
	}
	if (options->path && !options->format)
		hint_at_format_of(options->path);
	if (output->format->begin)
		output->format->begin(output);
	return output;
}

int output_create(struct output *output)
{
	writer_create(&output->writer);
	return writer_status(&output->writer);
}

void output_begin(struct output *output)
{
	writer_begin(&output->writer);
}

bool output_is_untouched(const struct output *output)
{
	return writer_is_untouched(&output->writer);
}

enum figure output_order(const struct output *output)
{
	return output->layout.order;
}

int output_event(struct output *output, const struct event *event)
{
	if (!output->format->event)
		return output_check(output->format->name, OUTPUT_EVENTS);
	if (output->writer.failure || output->writer.is_shedding)
		output->writer.events_dropped++;
	else
		output->format->event(output, event);
	return writer_status(&output->writer);
}

int output_call_tree(struct output *output, const struct call_tree *tree)
{
	if (!output->format->call_tree)
		return output_check(output->format->name, OUTPUT_CALL_TREES);
	if (output->writer.failure || output->writer.is_shedding)
		output->writer.events_dropped += tree->count;
	else
		output->format->call_tree(output, tree);
	return writer_status(&output->writer);
}

static void note_other_rows(struct output *output, const struct table *table, const struct period *period)
{
	if (!period || period->is_total)
		output->other_hits = 0;
	vec_each(row, &table->rows)
		if ((*row)->is_other)
			output->other_hits += (*row)->count;
}

int output_table(struct output *output, const struct table *table, const struct period *period)
{
	if (!output->format->table && !output->format->paths)
		return output_check(output->format->name, OUTPUT_TOTALS);
	note_other_rows(output, table, period);
	if (output->format->paths)
		output->format->paths(output, table, NULL);
	else
		output->format->table(output, table, period);
	output_begin(output);
	return output_flush(output);
}

int output_profile(struct output *output, const struct profile *profile, const struct period *period)
{
	if (!output->format->profile && !output->format->paths)
		return output_check(output->format->name, OUTPUT_PROFILE);
	note_other_rows(output, profile->table, period);
	if (output->format->paths)
		output->format->paths(output, profile->table, profile);
	else
		output->format->profile(output, profile, period);
	output_begin(output);
	return output_flush(output);
}

int output_listed_probe(struct output *output, const struct listed_probe *probe, bool is_verbose)
{
	if (!output->format->listed_probe)
		return output_check(output->format->name, OUTPUT_LISTING);
	output->format->listed_probe(output, probe, is_verbose);
	writer_flush_if_full(&output->writer);
	return writer_status(&output->writer);
}

int output_flush(struct output *output)
{
	/* A format's opening lines are no reason to empty the file. */
	if (!output_is_untouched(output))
		writer_flush(&output->writer);
	return writer_status(&output->writer);
}

bool output_reader_left(const struct output *output)
{
	return output->writer.failure == EPIPE;
}

static void warn(const struct output *output, const struct summary *summary)
{
	warn_of_losses(summary);
	if (output->writer.events_dropped && !output->writer.failure)
		log_warning("lost: %" PRIu64 " (events that the reader was too slow to take before the end); "
			    "write to a file with -o FILE",
			    output->writer.events_dropped);
	if (output->other_hits)
		log_warning("other: %" PRIu64 " (hits totalled without their keys, as the table was full); "
			    "raise --max-keys N",
			    output->other_hits);
}

int output_summary(struct output *output, const struct summary *summary)
{
	struct summary exact = *summary;

	writer_flush(&output->writer);
	uint64_t dropped = output->writer.events_dropped;

	exact.events -= dropped < exact.events ? dropped : exact.events;
	exact.lost += dropped;
	output->counters = exact;
	if (output->format->summary)
		output->format->summary(output, &exact);
	writer_flush(&output->writer);
	if (!output->is_quiet) {
		/* The counts must get out even where the format's own summary did not. */
		if (!output->format->summary || output->writer.failure)
			log_line("%" PRIu64 " event%s, %" PRIu64 " lost, %" PRIu64 " unfinished", exact.events,
				 exact.events == 1 ? "" : "s", exact.lost, exact.unfinished);
		warn(output, summary);
	}
	return writer_status(&output->writer);
}

int output_close(struct output *output)
{
	if (!output)
		return 0;
	if (output->format->end)
		output->format->end(output);
	int result = writer_close(&output->writer);

	free(output->state);
	free(output->title);
	free(output->scope);
	free(output);
	return result;
}
