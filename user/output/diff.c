#include "output/diff.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "output/json_values.h"
#include "output/paths.h"
#include "output/text_table.h"
#include "output/text_values.h"

#define NS_PER_US 1000

static const char *const side_names[] = { "before", "after" };
static const unsigned percents[] = { 50, 99 };

int output_check_diff(const char *format)
{
	if (!format || text_equals(format, text_format.name) || text_equals(format, json_format.name) ||
	    text_equals(format, folded_format.name))
		return 0;
	error_set(STATUS_BAD_INPUT, "--format %s cannot show --diff", format);
	return fail_hint("formats that would work: text, json, folded; or write two of pprof, for its -diff_base");
}

static bool is_time(const struct diff *diff)
{
	const struct measure *sum = &diff->keys->shape.sum;

	return diff->profile ? diff->profile->is_clock : sum->name && sum->style == PROBEKIT_NANOSECONDS;
}

static void put_title(struct grid *grid, const char *title, const char *side)
{
	put_format(grid->buffer, "%s%s", title, side);
	grid_right(grid);
}

static void put_heading(struct grid *grid, const struct diff *diff)
{
	grid_begin_line(grid);
	if (!diff->profile) {
		put(grid->buffer, "probe");
		grid_left(grid);
	}
	text_put_key_names(grid, &diff->keys->shape);
	for (int side = 0; side < DIFF_SIDES; side++)
		put_title(grid, "", side_names[side]);
	put_title(grid, "change", "");
	put_title(grid, "%", "");
	for (size_t i = 0; diff->keys->shape.hist.name && i < COUNT_OF(percents); i++) {
		for (int side = 0; side < DIFF_SIDES; side++) {
			put_format(grid->buffer, "p%u", percents[i]);
			put_title(grid, " ", side_names[side]);
		}
	}
	grid_end_line(grid);
}

static void put_rates(struct grid *grid, const struct diff *diff, const struct diff_row *row)
{
	double scale = is_time(diff) ? (double)NS_PER_SECOND : 1, before = row->per_second[DIFF_BEFORE];
	int decimals = is_time(diff) ? 3 : 1;

	for (int side = 0; side < DIFF_SIDES; side++) {
		put_format(grid->buffer, "%.*f", decimals, row->per_second[side] / scale);
		grid_right(grid);
	}
	put_format(grid->buffer, "%+.*f", decimals, diff_change(row) / scale);
	grid_right(grid);
	if (before != 0)
		put_format(grid->buffer, "%+.0f%%", 100 * diff_change(row) / fabs(before));
	else
		put(grid->buffer, diff_change(row) != 0 ? "new" : "-");
	grid_right(grid);
}

static void put_percentiles(struct grid *grid, const struct measure *hist, const struct diff_row *row)
{
	for (size_t i = 0; i < COUNT_OF(percents); i++) {
		for (const struct row *side = row->sides; side < row->sides + DIFF_SIDES; side++) {
			wide_int value;

			if (histogram_percentile(&side->hist, side->count, percents[i], &value))
				text_put_integer(grid->buffer, value, hist->style);
			else
				put_char(grid->buffer, '-');
			grid_right(grid);
		}
	}
}

/* The total has no `like`. */
static void put_text_row(struct grid *grid, const struct diff *diff, const struct diff_row *row, bool is_brief)
{
	const struct table_shape *shape = &diff->keys->shape;
	const struct cell *keys = row->like ? row->like->keys : NULL;

	grid_begin_line(grid);
	if (!diff->profile) {
		put_name(grid->buffer, row->like ? row->like->probe : "[all]", ESCAPE_BARE);
		grid_left(grid);
	}
	text_put_keys(grid, shape, keys, row->like ? LABEL_OTHER : "[all]", is_brief);
	put_rates(grid, diff, row);
	if (shape->hist.name)
		put_percentiles(grid, &shape->hist, row);
	grid_end_line(grid);
	if (grid->is_printing && !is_brief && keys && text_put_stacks(grid->buffer, keys, shape->key_count, false))
		put_char(grid->buffer, '\n');
}

static void write_text(struct output *output, const struct diff *diff)
{
	struct grid grid = { .buffer = &output->writer.buffer };

	if (diff->profile && is_time(diff)) {
		put_format(grid.buffer, "Threads%s, on average:\n", diff->profile->has_off_cpu ? "" : " on the CPU");
	} else {
		put_name(grid.buffer, diff->profile ? diff->profile->event : diff->keys->shape.sum.name ?: "Hits",
			 ESCAPE_BARE);
		put(grid.buffer, is_time(diff) ? ", in seconds a second:\n" : " a second:\n");
	}
	while (grid_pass(&grid)) {
		put_heading(&grid, diff);
		put_text_row(&grid, diff, &diff->total, true);
		vec_each(row, &diff->rows) {
			put_text_row(&grid, diff, row, output->layout.is_brief);
			writer_flush_if_full(&output->writer);
		}
	}
	if (diff->omitted_rows)
		put_format(grid.buffer, "(--top left out %zu row%s)\n", diff->omitted_rows,
			   diff->omitted_rows == 1 ? "" : "s");
}

static void put_json_side(struct buffer *buffer, const struct diff *diff, const struct diff_row *row, int side)
{
	const struct row *figures = &row->sides[side];

	put_format(buffer, ",\"%s\":{\"per_second\":", side_names[side]);
	put_real(buffer, row->per_second[side], false);
	json_put_number(buffer, "count", figures->count);
	if (diff->keys->shape.sum.name)
		json_put_number(buffer, "sum", figures->sum);
	if (figures->sum_unreadable)
		json_put_number(buffer, "sum_unreadable", figures->sum_unreadable);
	for (size_t i = 0; diff->keys->shape.hist.name && i < COUNT_OF(percents); i++) {
		wide_int value;

		put_format(buffer, ",\"p%u\":", percents[i]);
		if (histogram_percentile(&figures->hist, figures->count, percents[i], &value))
			put_integer(buffer, value);
		else
			put(buffer, "null");
	}
	put_char(buffer, '}');
}

static void write_json(struct output *output, const struct diff *diff, const struct summary *summaries)
{
	const struct table_shape *shape = &diff->keys->shape;
	struct buffer *buffer = &output->writer.buffer;

	vec_each(row, &diff->rows) {
		size_t key_count = row->like->keys ? shape->key_count : 0;

		put(buffer, "{\"type\":\"diff\",\"probe\":");
		json_put_string(buffer, row->like->probe);
		put(buffer, ",\"key\":");
		json_put_cells(buffer, shape->key_names, row->like->keys, key_count);
		for (int side = 0; side < DIFF_SIDES; side++)
			put_json_side(buffer, diff, row, side);
		put(buffer, ",\"change\":");
		put_real(buffer, diff_change(row), false);
		json_put_truncated(buffer, shape->key_names, row->like->keys, key_count);
		put(buffer, row->like->is_other ? ",\"other\":true}\n" : "}\n");
		writer_flush_if_full(&output->writer);
	}
	put(buffer, "{\"type\":\"diff_summary\"");
	json_put_number(buffer, "omitted_rows", diff->omitted_rows);
	for (int side = 0; side < DIFF_SIDES; side++) {
		put_format(buffer, ",\"%s\":", side_names[side]);
		json_put_summary(buffer, &summaries[side]);
	}
	put(buffer, "}\n");
}

/* What the side would have had in the time that the second covers, with times in microseconds. */
static wide_int folded_weight(const struct diff *diff, const struct diff_row *row, int side)
{
	double seconds = (double)diff->elapsed_ns[DIFF_AFTER] / (double)NS_PER_SECOND;
	double weight = round(row->per_second[side] * seconds / (diff->profile && is_time(diff) ? NS_PER_US : 1));

	return weight_is_drawable(weight < 0 ? -1 : 1) ? (wide_int)fmin(weight, 0x1p120) : 0;
}

static void write_folded(struct output *output, const struct diff *diff)
{
	struct buffer *buffer = &output->writer.buffer;
	struct row *rows = xcalloc(diff->rows.count + 1, sizeof(*rows));
	struct table table = { .shape = diff->keys->shape };
	struct path_walk walk = { .table = &table, .profile = diff->profile, .dialect = ESCAPE_FRAME };
	const struct diff_row *row = diff->rows.items;

	/* With a count, each row gives a path. */
	for (size_t i = 0; i < diff->rows.count; i++) {
		rows[i] = (struct row){ row[i].like->probe, row[i].like->is_other, row[i].like->keys, .count = 1 };
		vec_push(&table.arena, &table.rows, &rows[i]);
	}
	for (const struct path *path = path_next(&walk); path; path = path_next(&walk), row++) {
		for (size_t i = 0; i < path->steps.count; i++) {
			put(buffer, i ? ";" : "");
			put_bytes(buffer, path->names.data + path->steps.items[i].start, path->steps.items[i].length);
			put(buffer, i == 0 && path->is_off_cpu ? ";[off-cpu]" : "");
		}
		for (int side = 0; side < DIFF_SIDES; side++) {
			put_char(buffer, ' ');
			put_integer(buffer, folded_weight(diff, row, side));
		}
		put_char(buffer, '\n');
		writer_flush_if_full(&output->writer);
	}
	arena_free(&table.arena);
	free(rows);
}

int output_diff(struct output *output, const struct diff *diff, const struct summary summaries[DIFF_SIDES])
{
	if (output->format == &json_format)
		write_json(output, diff, summaries);
	else if (output->format == &folded_format)
		write_folded(output, diff);
	else
		write_text(output, diff);
	output_begin(output);
	return output_flush(output);
}
