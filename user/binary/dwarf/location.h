/* DWARF's location expressions, reduced to the sum that a probe can compute. */
#pragma once

#include "base/location.h"
#include "binary/dwarf/code_point.h"

#define OPTIMISED_OUT "optimised out at this address"

/* Where DWARF says that the parameter is, unless that does not hold yet, or any longer, at this point. */
struct location die_location(const struct code_point *point, Dwarf_Die *parameter, struct type *type);
/* Whether the parameter has one place in the frame throughout, as all have in code that is not optimised. */
bool die_lives_in_frame(Dwarf_Die *parameter);
/* Whether DWARF nowhere has all of the parameter: the function does without it, or without a field. */
bool die_is_dropped(Dwarf_Die *parameter, const struct type *type);
/* Whether the first place that DWARF has for the parameter is a register, wherever in the function that is. */
bool die_starts_in_register(Dwarf_Die *parameter);
