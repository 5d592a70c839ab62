/* All that is known about unwinding a file's code. */
#pragma once

#include "binary/unwind/rows.h"

/* Fills in empty rows, and sorts them. An address with no row is not code. */
void unwind_table_read(struct binary *file, struct unwind_rows *rows);
