/* Tells languages apart by what stripping leaves: section names, dynamic symbols and the runtime's messages. */
#pragma once

#include "binary/elf/binary.h"

/* Of a mixed file, the one that comes last in enum language. binary_is_go() is cheaper. */
enum language binary_language(struct binary *file);
