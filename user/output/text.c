/* Text for people: events as `perf script` prints them, call trees, and lists of probes. */
#include <inttypes.h>

#include "base/text.h"
#include "output/text_profile.h"
#include "output/text_table.h"
#include "output/text_time.h"
#include "output/text_values.h"

#define DURATION_WIDTH 10
#define SPELLING_WIDTH 48

static void put_origin(struct output *output, const struct event *event)
{
	struct buffer *buffer = &output->writer.buffer;

	put_name(buffer, event->comm, ESCAPE_BARE);
	put_char(buffer, ' ');
	put_padded(buffer, event->tid, 1);
	put(buffer, " [");
	put_padded(buffer, event->cpu, 3);
	put(buffer, "] ");
	text_put_time(buffer, event->time_ns, output->layout.clock);
	put_char(buffer, ':');
}

static const struct cell *value_named(const struct event *event, const char *name)
{
	for (size_t i = 0; i < event->value_count; i++)
		if (text_equals(event->names[i], name))
			return &event->values[i];
	return NULL;
}

static void put_value(struct buffer *buffer, const struct event *event, size_t index)
{
	put_name(buffer, event->names[index], ESCAPE_BARE);
	put_char(buffer, '=');
	text_put_cell(buffer, &event->values[index]);
}

static void write_event(struct output *output, const struct event *event)
{
	struct buffer *buffer = &output->writer.buffer;
	size_t start = buffer->used;
	bool has_stack = false;

	put_origin(output, event);
	put_char(buffer, ' ');
	put_name(buffer, event->probe, ESCAPE_BARE);
	put_char(buffer, ':');
	if (event->is_span && !value_named(event, "duration")) {
		put(buffer, " duration=");
		put_duration(buffer, event->duration_ns);
	}
	for (size_t i = 0; i < event->value_count; i++) {
		if (event->values[i].kind == CELL_STACK) {
			has_stack = true;
			continue;
		}
		put_char(buffer, ' ');
		put_value(buffer, event, i);
	}
	put(buffer, event->is_unfinished ? " (unfinished)\n" : "\n");
	if (has_stack) {
		text_put_stacks(buffer, event->values, event->value_count, true);
		put_char(buffer, '\n');
	}
	writer_end_event(&output->writer, start);
}

/* `  12.5us    name(arg=1, other=2) = 0` */
static void put_call(struct buffer *buffer, const struct call *call)
{
	const struct event *event = call->event;
	const struct cell *retval = value_named(event, "retval"), *duration = value_named(event, "duration");
	size_t start = buffer->used, shown = 0;

	put_duration(buffer, event->duration_ns);
	buffer_align_right(buffer, start, DURATION_WIDTH);
	put_spaces(buffer, 2 + 2 * (size_t)call->depth);
	put_name(buffer, event->probe, ESCAPE_BARE);
	put_char(buffer, '(');
	for (size_t i = 0; i < event->value_count; i++) {
		const struct cell *cell = &event->values[i];

		if (cell != retval && cell != duration && cell->kind != CELL_STACK) {
			put(buffer, shown++ ? ", " : "");
			put_value(buffer, event, i);
		}
	}
	put_char(buffer, ')');
	if (retval) {
		put(buffer, " = ");
		text_put_cell(buffer, retval);
	}
	put_char(buffer, '\n');
	text_put_stacks(buffer, event->values, event->value_count, true);
}

static void write_call_tree(struct output *output, const struct call_tree *tree)
{
	struct buffer *buffer = &output->writer.buffer;

	for (size_t i = 0; i < tree->count; i++) {
		size_t start = buffer->used;

		if (i == 0) {
			put_origin(output, tree->calls[0].event);
			if (tree->dropped)
				put_format(buffer, " (incomplete: %llu calls are missing, so depths may be too small)",
					   (unsigned long long)tree->dropped);
			put_char(buffer, '\n');
		}
		put_call(buffer, &tree->calls[i]);
		if (i + 1 == tree->count)
			put_char(buffer, '\n');
		writer_end_event(&output->writer, start);
	}
}

static void put_probe_details(struct buffer *buffer, const struct listed_probe *probe)
{
	put_format(buffer, "    %zu site%s", probe->sites, probe->sites == 1 ? "" : "s");
	if (!probe->prototype)
		put(buffer, probe->has_semaphore ? ", with a semaphore" : ", no semaphore");
	put_char(buffer, '\n');
	for (size_t i = 0; probe->places && i < probe->sites; i++) {
		const struct listed_site *site = &probe->places[i];

		put_format(buffer, "    site %#" PRIx64, site->address);
		if (site->semaphore_address)
			put_format(buffer, ", semaphore %#" PRIx64, site->semaphore_address);
		if (site->operands && *site->operands) {
			put(buffer, ", operands ");
			put_name(buffer, site->operands, ESCAPE_BARE);
		}
		put_char(buffer, '\n');
	}
	for (size_t i = 0; i < probe->argument_count; i++) {
		const struct listed_argument *argument = &probe->arguments[i];

		put_spaces(buffer, 4);
		put(buffer, argument->is_local ? "local " : "");
		put_name(buffer, argument->name, ESCAPE_BARE);
		if (argument->type) {
			put(buffer, ": ");
			put_name(buffer, argument->type, ESCAPE_BARE);
		}
		if (argument->location) {
			put(buffer, argument->is_operand ? " at " : ", ");
			put_name(buffer, argument->location, ESCAPE_BARE);
		}
		put_char(buffer, '\n');
	}
}

static void write_listed_probe(struct output *output, const struct listed_probe *probe, bool is_verbose)
{
	struct buffer *buffer = &output->writer.buffer;
	const char *const columns[] = { probe->prototype, probe->file };
	size_t start = buffer->used;

	put_name(buffer, probe->spelling, ESCAPE_BARE);
	for (size_t i = 0; i < COUNT_OF(columns); i++) {
		if (columns[i]) {
			buffer_align_left(buffer, start, SPELLING_WIDTH);
			put_spaces(buffer, 2);
			put_name(buffer, columns[i], ESCAPE_BARE);
		}
	}
	if (probe->obstacle)
		put_format(buffer, "  (not traced: %s)", probe->obstacle);
	put_char(buffer, '\n');
	if (is_verbose)
		put_probe_details(buffer, probe);
}

const struct format text_format = {
	.name = "text",
	.shows = ~0U,
	.event = write_event,
	.call_tree = write_call_tree,
	.table = text_write_table,
	.profile = text_write_profile,
	.listed_probe = write_listed_probe,
};
