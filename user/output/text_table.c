#include "output/text_table.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "output/partial.h"
#include "output/text_histogram.h"
#include "output/text_time.h"
#include "output/text_values.h"

/* A glob can match hundreds of probes that never fire. Past this many, one line stands for them all. */
#define MAX_IDLE_ROWS 24
/* Below this an average is shown with its fraction. */
#define LEAST_ROUNDED_AVERAGE 1000

void text_put_period(struct output *output, const struct period *period)
{
	struct buffer *buffer = &output->writer.buffer;

	if (period && period->is_total) {
		put(buffer, "Total:\n");
	} else if (period) {
		put_format(buffer, "Interval %" PRIu64 " (", period->number);
		put_duration(buffer, period->length_ns);
		put(buffer, ", to ");
		if (period->is_unix_time)
			text_put_unix_second(buffer, period->time_ns);
		else
			text_put_time(buffer, period->time_ns, output->layout.clock);
		put(buffer, "):\n");
	}
}

void text_put_omitted(struct buffer *buffer, const struct omitted *omitted, const char *unit)
{
	if (omitted->rows)
		put_format(buffer, "(--top left out %" PRIu64 " row%s, with %" PRIu64 " %s%s)\n", omitted->rows,
			   omitted->rows == 1 ? "" : "s", omitted->count, unit, omitted->count == 1 ? "" : "s");
}

void text_put_key_names(struct grid *grid, const struct table_shape *shape)
{
	for (size_t i = 0; i < shape->key_count; i++) {
		put_name(grid->buffer, shape->key_names[i], ESCAPE_BARE);
		grid_text(grid);
	}
}

/* Whether it reads as itself without quotes. */
static bool is_word(const struct cell *cell)
{
	for (size_t i = 0; i < cell->length; i++)
		if (!isalnum((unsigned char)cell->text[i]) && (!cell->text[i] || !strchr("_-./:", cell->text[i])))
			return false;
	return cell->length && !cell->is_cut &&
	       (cell->length != strlen("NULL") || memcmp(cell->text, "NULL", cell->length) != 0);
}

static void put_frames(struct buffer *buffer, const struct stack *stack, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		put(buffer, i ? " < " : "");
		put_frame_name(buffer, &stack->frames[i], ESCAPE_BARE);
	}
	if (count == stack->count && count > 1 && stack->is_cut)
		put(buffer, " < " LABEL_CUT_STACK);
}

static void put_key(struct buffer *buffer, const struct cell *cell, bool is_brief)
{
	if (cell->kind == CELL_STACK && cell->stack->count)
		put_frames(buffer, cell->stack, is_brief ? cell->stack->count : 1);
	else if (cell->kind == CELL_STACK)
		put(buffer, LABEL_NO_STACK);
	else if (cell->kind == CELL_TEXT && is_word(cell))
		put_bytes(buffer, cell->text, cell->length);
	else if (cell->kind == CELL_INTEGER && cell->style == PROBEKIT_NANOSECONDS && !cell->text)
		put_integer(buffer, cell->integer); /* rounded, different keys would look the same */
	else
		text_put_cell(buffer, cell);
}

void text_put_keys(struct grid *grid, const struct table_shape *shape, const struct cell *keys, const char *absent,
		   bool is_brief)
{
	for (size_t i = 0; i < shape->key_count; i++) {
		if (keys)
			put_key(grid->buffer, &keys[i], is_brief);
		else
			put(grid->buffer, absent);
		grid_text(grid);
	}
}

/* Without --brief, the figures of a histogram are drawn under the row. */
static const struct measure *column_of(enum figure figure, const struct table_shape *shape, bool is_brief)
{
	const struct measure *measure = figure_measure(figure, shape);

	return is_brief || (figure == FIGURE_SUM && measure == &shape->sum) ? measure : NULL;
}

static void put_heading(struct grid *grid, const struct table_shape *shape, bool is_brief)
{
	const char *last_named = NULL;

	grid_begin_line(grid);
	put(grid->buffer, "probe");
	grid_text(grid);
	text_put_key_names(grid, shape);
	put(grid->buffer, "count");
	grid_right(grid);
	for (enum figure figure = FIGURE_SUM; figure < FIGURES; figure++) {
		const struct measure *measure = column_of(figure, shape, is_brief);

		if (!measure)
			continue;
		put(grid->buffer, figure_name(figure));
		/* A figure is of the value that was last named. */
		if (!last_named || !text_equals(last_named, measure->name)) {
			put_char(grid->buffer, '(');
			put_name(grid->buffer, measure->name, ESCAPE_BARE);
			put_char(grid->buffer, ')');
		}
		last_named = measure->name;
		grid_right(grid);
	}
	grid_end_line(grid);
}

static void put_figure(struct buffer *buffer, enum figure figure, const struct table_shape *shape,
		       const struct row *row)
{
	bool is_time = figure_measure(figure, shape)->style == PROBEKIT_NANOSECONDS;
	wide_int value;

	if (!figure_of_row(figure, shape, row, &value))
		put_char(buffer, row->count ? '?' : '-');
	else if (figure == FIGURE_AVG && !is_time && value > -LEAST_ROUNDED_AVERAGE && value < LEAST_ROUNDED_AVERAGE)
		put_format(buffer, "%.1f", row_average(shape, row));
	else
		text_put_integer(buffer, value, is_time ? PROBEKIT_NANOSECONDS : PROBEKIT_DECIMAL);
}

static void put_notes(struct buffer *buffer, const struct table_shape *shape, const struct row *row, bool is_brief)
{
	uint64_t unreadable =
		MAX(shape->sum.name ? row->sum_unreadable : 0, is_brief && shape->hist.name ? row->hist.unreadable : 0);

	if (unreadable)
		put_format(buffer, "(%" PRIu64 " unreadable)", unreadable);
	if (row->partial) {
		put(buffer, unreadable ? " (partial: " : "(partial: ");
		put_partial_reasons(buffer, row->partial, "");
		put_char(buffer, ')');
	}
}

static void put_row(struct grid *grid, const struct table_shape *shape, const struct row *row, bool is_brief)
{
	struct buffer *buffer = grid->buffer;

	grid_begin_line(grid);
	put_name(buffer, row->probe, ESCAPE_BARE);
	if (row->is_other && !shape->key_count)
		put(buffer, " " LABEL_OTHER);
	grid_text(grid);
	text_put_keys(grid, shape, row->keys, row->is_other ? LABEL_OTHER : "-", is_brief);
	put_integer(buffer, row->count);
	grid_right(grid);
	for (enum figure figure = FIGURE_SUM; figure < FIGURES; figure++) {
		if (column_of(figure, shape, is_brief)) {
			put_figure(buffer, figure, shape, row);
			grid_right(grid);
		}
	}
	put_notes(buffer, shape, row, is_brief);
	grid_end_line(grid);
	if (grid->is_measuring || is_brief)
		return;
	bool has_stack = row->keys && text_put_stacks(buffer, row->keys, shape->key_count, false);
	bool has_histogram = shape->hist.name && row->count;

	if (has_histogram)
		text_put_histogram(buffer, row, &shape->hist);
	if (has_stack || has_histogram)
		put_char(buffer, '\n');
}

static bool is_idle(const struct row *row)
{
	return !row->count && !row->keys;
}

void text_write_table(struct output *output, const struct table *table, const struct period *period)
{
	struct buffer *buffer = &output->writer.buffer;
	struct grid grid = { .buffer = buffer };
	size_t idle_count = 0, idle_partial = 0;
	bool is_brief = output->layout.is_brief;

	vec_each(row, &table->rows) {
		idle_count += is_idle(*row);
		idle_partial += is_idle(*row) && (*row)->partial;
	}
	text_put_period(output, period);
	while (grid_pass(&grid)) {
		put_heading(&grid, &table->shape, is_brief);
		vec_each(row, &table->rows) {
			if (idle_count <= MAX_IDLE_ROWS || !is_idle(*row))
				put_row(&grid, &table->shape, *row, is_brief);
			writer_flush_if_full(&output->writer);
		}
	}
	if (idle_count > MAX_IDLE_ROWS && idle_partial)
		put_format(buffer, "(%zu probes had 0 hits, %zu of them partial; --format json lists them)\n",
			   idle_count, idle_partial);
	else if (idle_count > MAX_IDLE_ROWS)
		put_format(buffer, "(%zu probes had 0 hits; --format json lists them)\n", idle_count);
	text_put_omitted(buffer, &table->omitted, "hit");
	if (period && !period->is_total)
		put_char(buffer, '\n');
}
