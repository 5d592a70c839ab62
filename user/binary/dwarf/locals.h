/* The variables that are in scope at a place. Names and types last as long as the file is open. */
#pragma once

#include "base/location.h"
#include "binary/dwarf/places.h"

/* The place for any instruction, in the function itself and not in a copy that is inlined there. */
bool place_at(struct binary *file, uint64_t address, struct source_place *place);
/* Appends the parameters in order, with where each is at the place. False if its function is not known. */
bool place_parameters(const struct source_place *place, struct arena *arena, argument_list *parameters);
/* Appends the local variables, outermost first. Of those with one name, only the innermost is there. */
void place_locals(const struct source_place *place, struct arena *arena, argument_list *locals);
