/* Filling in a struct code_site from an ELF file. All that is stored is copied to the arena of `binaries`. */
#pragma once

#include "report/binary.h"

/* The link-time address of a file offset. `file` may be only the binary's debug file. */
bool code_site_address(const struct elf_file *file, uint64_t offset, uint64_t *address);
void code_site_find_function(struct binaries *binaries, struct elf_file *file, uint64_t address,
			     struct code_site *site);
void code_site_find_rule(struct binaries *binaries, struct elf_file *file, struct unwind_tables *tables,
			 uint64_t address, struct code_site *site);
