/* The table of functions that Go's runtime needs, and that stripping therefore leaves. Go 1.18 and later. */
#pragma once

#include "elf/symbols.h"

/* Appends in the file's arena; nothing for a file without such a table. */
void go_symbols_add(struct elf_file *file, symbol_list *symbols);
