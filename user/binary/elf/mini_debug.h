/* MiniDebugInfo: the symbols that stripping removed, kept as an xz-compressed ELF file in .gnu_debugdata. */
#pragma once

#include "binary/elf/binary.h"

/* That file, for the caller to close. NULL if there is none, and with a warning if it is damaged. */
struct binary *binary_open_mini_debug(const struct binary *file);
