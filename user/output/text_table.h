/* Totals as a table of text. */
#pragma once

#include "output/format.h"
#include "output/grid.h"

void text_write_table(struct output *output, const struct table *table, const struct period *period);

/* A profile's table uses these too. */

/*
 * One column a key. A stack is its innermost frame there, or with `is_brief` all of them, as none will follow the row.
 * With no `keys`, `absent` stands for each.
 */
void text_put_key_names(struct grid *grid, const struct table_shape *shape);
void text_put_keys(struct grid *grid, const struct table_shape *shape, const struct cell *keys, const char *absent,
		   bool is_brief);
void text_put_period(struct output *output, const struct period *period);
void text_put_omitted(struct buffer *buffer, const struct omitted *omitted, const char *unit);
