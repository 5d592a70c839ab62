/* Totals as a table of text. */
#pragma once

#include "output/format.h"
#include "output/grid.h"

void text_write_table(struct output *output, const struct table *table, const struct period *period);

/* A profile's table uses these too. */

/* One column a key, in which a stack is its innermost frame. With no `keys`, `absent` stands for each. */
void text_put_key_names(struct grid *grid, const struct table_shape *shape);
void text_put_keys(struct grid *grid, const struct table_shape *shape, const struct cell *keys, const char *absent);
void text_put_period(struct buffer *buffer, const struct period *period);
void text_put_omitted(struct buffer *buffer, const struct omitted *omitted, const char *unit);
