/* Choosing, among the symbols of one C++ function, those at which each of its calls is seen exactly once. */
#pragma once

#include "elf/functions.h"

/*
 * Takes out the variants of constructors and destructors that only pass a call on to another of `matches`.
 * With `adds_thunks`, adds the thunks that hold a copy of a matched function, and so do not pass the call on.
 */
void cxx_choose_entries(struct elf_file *file, bool adds_thunks, struct arena *arena, function_match_list *matches);
