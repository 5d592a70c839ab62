/* Choosing, among the symbols of one C++ function, those at which each of its calls is seen exactly once. */
#pragma once

#include "binary/elf/functions.h"

/*
 * Takes out the variants of constructors and destructors that only pass a call on to another of `matches`.
 * With `adds_thunks`, adds the thunks that hold a copy of a matched function, and so do not pass the call on.
 */
void cxx_choose_entries(struct binary *file, bool adds_thunks, struct arena *arena, function_match_list *matches);
