/* The parts of the text format. */
#pragma once

#include "output/escape.h"
#include "output/format.h"
#include "output/grid.h"

void text_put_integer(struct buffer *buffer, wide_int number, enum probekit_style style);
/* Anything but a stack. */
void text_put_cell(struct buffer *buffer, const struct cell *cell);
/* The stacks among the cells, one indented frame a line. Returns whether there were any. */
bool text_put_stacks(struct buffer *buffer, const struct cell *cells, size_t count, bool shows_offsets);
void text_put_histogram(struct buffer *buffer, const struct row *row, const struct measure *measure);

void text_write_table(struct output *output, const struct table *table, const struct period *period);
void text_write_profile(struct output *output, const struct profile *profile, const struct period *period);

/* What tables and profiles share. */
/* One column a key, in which a stack is its innermost frame. With no `keys`, `absent` stands for each. */
void text_put_key_names(struct grid *grid, const struct table_shape *shape);
void text_put_keys(struct grid *grid, const struct table_shape *shape, const struct cell *keys, const char *absent);
void text_put_period(struct buffer *buffer, const struct period *period);
void text_put_omitted(struct buffer *buffer, const struct omitted *omitted, const char *unit);
