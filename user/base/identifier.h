/* Names for formats that take only letters, digits and underscores. */
#pragma once

#include "base/memory.h"
#include "base/set.h"

/* "str(arg0)" becomes "str_arg0", or "str_arg0_2" if that is in `taken`. The result is added to `taken`. */
const char *identifier_for(const char *text, struct set *taken, struct arena *arena);
