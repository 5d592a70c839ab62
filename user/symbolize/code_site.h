/* Filling in a struct code_site from an ELF file. All that is stored is copied to the arena of `modules`. */
#pragma once

#include "symbolize/module.h"

/* The link-time address of a file offset. `file` may be only the module's debug file. */
bool code_site_address(const struct binary *file, uint64_t offset, uint64_t *address);
void code_site_find_function(struct modules *modules, struct binary *file, uint64_t address, struct code_site *site);
void code_site_find_rule(struct modules *modules, struct binary *file, struct unwind_tables *tables, uint64_t address,
			 struct code_site *site);
