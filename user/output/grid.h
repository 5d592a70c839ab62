/*
 * Aligned columns, with no cell stored: the caller puts all its lines twice. The first pass measures and keeps nothing.
 *
 *	while (grid_pass(&grid))
 *		for each line: grid_begin_line(&grid); put(buffer, ...); grid_left(&grid); ...; grid_end_line(&grid);
 */
#pragma once

#include "base/vec.h"
#include "output/buffer.h"

/* Set `buffer`, and zero the rest. */
struct grid {
	struct buffer *buffer;
	bool is_measuring, is_printing;
	size_t column, line_start, cell_start;
	VEC(size_t) widths;
	size_t rest_width;   /* of what follows the last cell of a line */
	struct buffer moved; /* the cells of this line that wait for its end */
	struct arena arena;
};

/* True twice. The third call frees the grid. */
bool grid_pass(struct grid *grid);
void grid_begin_line(struct grid *grid);
/* These end a cell, which is all that was put since the last. */
void grid_left(struct grid *grid);
void grid_right(struct grid *grid);
/* As grid_left(), for text of any length. A column with a long one moves to the end, where it pushes no number out. */
void grid_text(struct grid *grid);
void grid_end_line(struct grid *grid);

/* Pads what was put since `start` to `width` characters. */
void buffer_align_left(struct buffer *buffer, size_t start, size_t width);
void buffer_align_right(struct buffer *buffer, size_t start, size_t width);
/* A bar that is `width` characters long when `part` is `whole`, and visible whenever `part` is above zero. */
void put_bar(struct buffer *buffer, wide_int part, wide_int whole, size_t width);
