/* Whether gcc's marks for a statement still lie where the source would have them. */
#pragma once

#include "binary/dwarf/function_map.h"

/* False if the marks around those of this statement show that some of its own were lost or shared with other code. */
bool marks_are_in_order(struct function_map *map, uint32_t instance, const struct position *statement);
