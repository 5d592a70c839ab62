/* The rows of signal trampolines that have no call frame information. */
#pragma once

#include "binary/unwind/rows.h"

/*
 * Adds a row for each byte of the range that is in one. As in glibc's rules, so is the byte before it: a handler
 * returns to the trampoline's start, and a return address is looked up by the byte before. Gives the range that they
 * cover.
 */
struct address_range signal_rows_add(const struct binary *file, struct address_range range, struct unwind_rows *rows);
