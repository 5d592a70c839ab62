#include "output/text_table.h"

#include <ctype.h>
#include <inttypes.h>

#include "output/partial.h"
#include "output/text_histogram.h"
#include "output/text_values.h"

/* A glob can match hundreds of probes that never fire. Past this many, one line stands for them all. */
#define MAX_IDLE_ROWS 24

void text_put_period(struct buffer *buffer, const struct period *period)
{
	if (period && period->is_total) {
		put(buffer, "Total:\n");
	} else if (period) {
		put_format(buffer, "Interval %" PRIu64 " (", period->number);
		put_duration(buffer, period->length_ns);
		put(buffer, ", to ");
		put_fixed(buffer, period->time_ns / 1000, 6);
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
		grid_left(grid);
	}
}

/* Whether it reads as itself without quotes. */
static bool is_word(const struct cell *cell)
{
	for (size_t i = 0; i < cell->length; i++)
		if (!isalnum((unsigned char)cell->text[i]) && (!cell->text[i] || !strchr("_-./:", cell->text[i])))
			return false;
	return cell->length && !cell->is_cut;
}

static void put_key(struct buffer *buffer, const struct cell *cell)
{
	if (cell->kind == CELL_STACK && cell->stack->count)
		put_frame_name(buffer, &cell->stack->frames[0], ESCAPE_BARE);
	else if (cell->kind == CELL_STACK)
		put(buffer, LABEL_NO_STACK);
	else if (cell->kind == CELL_TEXT && is_word(cell))
		put_bytes(buffer, cell->text, cell->length);
	else if (cell->kind == CELL_INTEGER && cell->style == PROBEKIT_NANOSECONDS && !cell->text)
		put_integer(buffer, cell->integer); /* rounded, different keys would look the same */
	else
		text_put_cell(buffer, cell);
}

void text_put_keys(struct grid *grid, const struct table_shape *shape, const struct cell *keys, const char *absent)
{
	for (size_t i = 0; i < shape->key_count; i++) {
		if (keys)
			put_key(grid->buffer, &keys[i]);
		else
			put(grid->buffer, absent);
		grid_left(grid);
	}
}

static void put_heading(struct grid *grid, const struct table_shape *shape)
{
	grid_begin_line(grid);
	put(grid->buffer, "probe");
	grid_left(grid);
	text_put_key_names(grid, shape);
	put(grid->buffer, "count");
	grid_right(grid);
	if (shape->sum.name) {
		put(grid->buffer, "sum(");
		put_name(grid->buffer, shape->sum.name, ESCAPE_BARE);
		put_char(grid->buffer, ')');
		grid_right(grid);
	}
	grid_end_line(grid);
}

static void put_sum(struct grid *grid, const struct row *row, enum probekit_style style)
{
	if (row_has_sum(row))
		text_put_integer(grid->buffer, row->sum, style == PROBEKIT_NANOSECONDS ? style : PROBEKIT_DECIMAL);
	else
		put_char(grid->buffer, '?');
	grid_right(grid);
	if (row->sum_unreadable)
		put_format(grid->buffer, "(%" PRIu64 " unreadable)", row->sum_unreadable);
}

static void put_row(struct grid *grid, const struct table_shape *shape, const struct row *row)
{
	struct buffer *buffer = grid->buffer;

	grid_begin_line(grid);
	put_name(buffer, row->probe, ESCAPE_BARE);
	if (row->is_other && !shape->key_count)
		put(buffer, " " LABEL_OTHER);
	grid_left(grid);
	text_put_keys(grid, shape, row->keys, row->is_other ? LABEL_OTHER : "-");
	put_integer(buffer, row->count);
	grid_right(grid);
	if (shape->sum.name)
		put_sum(grid, row, shape->sum.style);
	if (row->partial) {
		put(buffer, shape->sum.name && row->sum_unreadable ? " (partial: " : "(partial: ");
		put_partial_reasons(buffer, row->partial, "");
		put_char(buffer, ')');
	}
	grid_end_line(grid);
	if (grid->is_measuring)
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

	vec_each(row, &table->rows) {
		idle_count += is_idle(*row);
		idle_partial += is_idle(*row) && (*row)->partial;
	}
	text_put_period(buffer, period);
	while (grid_pass(&grid)) {
		put_heading(&grid, &table->shape);
		vec_each(row, &table->rows) {
			if (idle_count <= MAX_IDLE_ROWS || !is_idle(*row))
				put_row(&grid, &table->shape, *row);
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
