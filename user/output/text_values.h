/* Single values in the text format. */
#pragma once

#include "output/escape.h"

void text_put_integer(struct buffer *buffer, wide_int number, enum probekit_style style);
/* Anything but a stack. */
void text_put_cell(struct buffer *buffer, const struct cell *cell);
/* The stacks among the cells, one indented frame a line. Returns whether there were any. */
bool text_put_stacks(struct buffer *buffer, const struct cell *cells, size_t count, bool shows_offsets);
