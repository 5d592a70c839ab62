#include "output/grid.h"

#include <sys/param.h>

#define GAP 2
/* A longer cell pushes the rest of its own line out, instead of every line. */
#define MAX_COLUMN_WIDTH 72
#define MAX_TEXT_WIDTH_IN_PLACE 48

static size_t width_since(const struct buffer *buffer, size_t start)
{
	size_t width = 0;

	for (size_t at = start; at < buffer->used; at++)
		width += (buffer->data[at] & 0xc0) != 0x80;
	return width;
}

void buffer_align_left(struct buffer *buffer, size_t start, size_t width)
{
	size_t present = width_since(buffer, start);

	put_spaces(buffer, width > present ? width - present : 0);
}

void buffer_align_right(struct buffer *buffer, size_t start, size_t width)
{
	size_t size = buffer->used - start;

	buffer_align_left(buffer, start, width);
	size_t padding = buffer->used - start - size;

	memmove(buffer->data + start + padding, buffer->data + start, size);
	memset(buffer->data + start, ' ', padding);
}

void put_bar(struct buffer *buffer, wide_int part, wide_int whole, size_t width)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };

	if (part <= 0 || whole < part)
		return;
	size_t length = (size_t)((double)part / (double)whole * (double)width * 8) ?: 1;

	for (size_t i = 0; i < length / 8; i++)
		put(buffer, "█");
	put(buffer, eighths[length % 8]);
}

bool grid_pass(struct grid *grid)
{
	if (grid->is_printing) {
		arena_free(&grid->arena);
		buffer_free(&grid->moved);
		return false;
	}
	grid->is_printing = grid->is_measuring;
	grid->is_measuring = !grid->is_printing;
	return true;
}

void grid_begin_line(struct grid *grid)
{
	grid->column = 0;
	grid->line_start = grid->cell_start = grid->buffer->used;
}

static void end_cell(struct grid *grid, void (*align)(struct buffer *, size_t, size_t))
{
	size_t width = width_since(grid->buffer, grid->cell_start);

	if (grid->column == grid->widths.count)
		vec_push(&grid->arena, &grid->widths, 0);
	size_t *widest = &grid->widths.items[grid->column++];

	if (width > *widest)
		*widest = width < MAX_COLUMN_WIDTH ? width : MAX_COLUMN_WIDTH;
	align(grid->buffer, grid->cell_start, *widest);
	put_spaces(grid->buffer, GAP);
	grid->cell_start = grid->buffer->used;
}

void grid_left(struct grid *grid)
{
	end_cell(grid, buffer_align_left);
}

void grid_right(struct grid *grid)
{
	end_cell(grid, buffer_align_right);
}

void grid_text(struct grid *grid)
{
	struct buffer *buffer = grid->buffer;
	size_t start = grid->cell_start;

	grid_left(grid);
	if (!grid->is_printing || grid->widths.items[grid->column - 1] <= MAX_TEXT_WIDTH_IN_PLACE)
		return;
	put_bytes(&grid->moved, buffer->data + start, buffer->used - start);
	buffer->used = start;
	grid->cell_start = start;
}

static void put_moved_cells(struct grid *grid)
{
	struct buffer *buffer = grid->buffer;

	grid->rest_width = MAX(grid->rest_width, MIN(width_since(buffer, grid->cell_start), MAX_COLUMN_WIDTH));
	if (!grid->moved.used)
		return;
	buffer_align_left(buffer, grid->cell_start, grid->rest_width);
	put_spaces(buffer, grid->rest_width ? GAP : 0);
	put_bytes(buffer, grid->moved.data, grid->moved.used);
	grid->moved.used = 0;
}

void grid_end_line(struct grid *grid)
{
	struct buffer *buffer = grid->buffer;

	put_moved_cells(grid);
	while (buffer->used > grid->line_start && buffer->data[buffer->used - 1] == ' ')
		buffer->used--;
	put_char(buffer, '\n');
	if (grid->is_measuring)
		buffer->used = grid->line_start;
}
