/* Names for formats that take only letters, digits and underscores. */
#pragma once

#include "base/hashmap.h"
#include "base/memory.h"

/* "str(arg0)" becomes "str_arg0", or "str_arg0_2" if that is a key of `taken`, to which the result is added. */
const char *identifier_for(const char *text, struct hashmap *taken, struct arena *arena);
