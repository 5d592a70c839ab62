/* The instructions at which a source line, or an inlined copy of a function, begins. */
#pragma once

#include "binary/dwarf/piece.h"

/* Appends the places of the line in one function. `line->file` must be spelt as the function's line table has it. */
void places_of_line(struct function_map *map, const struct position *line, struct arena *arena,
		    source_place_list *places);
/* Appends the entries of one inlined copy. There are none if the copy has left no trace in the code. */
void places_of_copy(struct function_map *map, uint32_t instance, struct arena *arena, source_place_list *places);
