/* Symbols for a stripped Go program, from its runtime's table of functions. */
#pragma once

#include "binary/elf/symbols.h"

/* Appends in the file's arena; nothing for a file without such a table. */
void go_symbols_add(struct binary *file, symbol_list *symbols);
