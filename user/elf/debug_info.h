/* A file's DWARF, from the file itself or from its separate debug file. Nothing is read until it is asked for. */
#pragma once

#include "elf/file.h"

/* Accepts NULL. The types that came from it end with it. */
void debug_info_close(struct debug_info *info);
