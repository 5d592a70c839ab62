/* The rows that Go's own table of frame sizes gives. Stripping leaves it, and it knows more than Go's .debug_frame. */
#pragma once

#include "binary/unwind/rows.h"

void go_rows_add(struct binary *file, struct unwind_rows *rows);
