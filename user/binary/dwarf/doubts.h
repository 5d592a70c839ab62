/* Whether optimised code can be trusted to pass a piece's start once for each time that the source does. */
#pragma once

#include "binary/dwarf/piece.h"

/* Whether paths that do not run the piece may reach the address of this mark too. */
bool may_precede_label(const struct piece *piece, const struct line_row *row);
/* False if the optimiser was free to move, copy or drop the code at this start. The map must be decoded. */
bool start_is_sure(const struct piece *piece, uint64_t address);
/* Whether some path comes to one of the piece's calls past none of its places, which are those from `first` on. */
bool has_call_without_start(const struct piece *piece, size_t first);
/*
 * Whether a path leads from one of those places to another, past someone else's branch and none of the piece's effects.
 * gcc may then have moved the mark of the branch's other side above it.
 */
bool has_start_marked_twice(const struct piece *piece, size_t first);
