/* The copies of a function that DWARF shows inside other code, where a probe on the function sees no call. */
#pragma once

#include "binary/elf/symbols.h"

/*
 * Counts those of every function in the file with this symbol's name; with `is_one_overload`, with its signature.
 * False if that cannot be told: DWARF does not describe the function, or is too large to search (with a warning).
 */
bool binary_inlined_copies(struct binary *file, const struct symbol *function, bool is_one_overload, uint32_t *count);
