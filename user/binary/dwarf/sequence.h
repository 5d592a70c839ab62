/* Recognises the strings, slices and vectors of Go, Rust and C++ in DWARF. */
#pragma once

#include "base/type.h"
#include "binary/dwarf/debug_info.h"

/* Whether only the struct's first template argument can say what its elements are. */
bool sequence_needs_argument(Dwarf_Die *die);
/* For a struct whose members are filled in, with that argument or NULL. Gives NULL if it is no such type. */
const struct sequence *die_sequence(struct debug_info *info, Dwarf_Die *die, struct type *type, struct type *argument);
/* Fills in `type` if the declaration is that of std::string, which clang leaves undefined. */
void die_complete_std_string(struct debug_info *info, Dwarf_Die *declaration, struct type *type);
