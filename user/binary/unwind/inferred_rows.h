/* Rows for code that nothing describes: musl, start-up code, assembly, and the PLTs of lld and mold. */
#pragma once

#include "binary/unwind/rows.h"

/* The bytes of the gaps that are more than the padding between functions. */
uint64_t inferred_rows_work(const struct binary *file, const range_list *gaps);
void inferred_rows_add(struct binary *file, const range_list *gaps, struct unwind_rows *rows);
