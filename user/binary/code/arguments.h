/* A function's arguments and result without DWARF: words, where its calling convention puts them. */
#pragma once

#include "base/location.h"
#include "binary/elf/binary.h"

/* Argument `index` (from 0) of the function at `entry`, if all are integers or pointers: an unnamed signed word. */
struct argument abi_argument(struct binary *file, uint64_t entry, unsigned index);
struct argument abi_result(struct binary *file, uint64_t entry);
