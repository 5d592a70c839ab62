/* The rows that a file's call frame information gives. */
#pragma once

#include "binary/unwind/rows.h"

void cfi_rows_from_eh_frame(struct binary *file, struct unwind_rows *rows);
/* Only for the functions that start in a gap. `holder` is the file, or its debug file. */
void cfi_rows_from_debug_frame(const struct binary *holder, const range_list *gaps, struct unwind_rows *rows);
bool cfi_has_debug_frame(const struct binary *file);
