/* Which function, or which inlined copy, a statement's row belongs to. */
#pragma once

#include "binary/dwarf/function_map.h"

/* For a map that marks statements. NO_INSTANCE if it is of a copy that has left no code, and so no description. */
uint32_t row_owner(struct function_map *map, struct line_row *row);
