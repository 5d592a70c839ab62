/* Calling conventions: where a function's arguments are at its entry, and its result at its return. */
#pragma once

#include "base/location.h"
#include "elf/file.h"

/* Argument `index` (from 0) of the function at `entry`, if all are integers or pointers: an unnamed signed word. */
struct argument abi_argument(struct elf_file *file, uint64_t entry, unsigned index);
struct argument abi_result(const struct elf_file *file);
