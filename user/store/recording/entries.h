/* One entry of the dictionary as the fields of its row, after the id, and back. */
#pragma once

#include "store/recording/fields.h"

#define CELL_COLUMNS "kind, style, value, label, is_cut"
#define CELL_FIELDS 5
#define FRAME_COLUMNS "function, file, offset, is_kernel, is_inlined, kind"
#define FRAME_FIELDS 6

/* A stack with no frames, and the caller of an outermost frame. */
#define EMPTY_STACK_ID 0

/* For any cell but a stack. The fields point into the cell's text, or into `arena`. */
void cell_to_fields(const struct cell *cell, struct field *fields, struct arena *arena);
void frame_to_fields(const struct frame *frame, struct field *fields);

/* These copy the texts. False for fields that no writer gives. */
bool cell_from_row(const struct field *fields, struct cell *cell, struct arena *arena);
bool frame_from_row(const struct field *fields, struct frame *frame, struct arena *arena);
