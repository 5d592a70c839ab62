/* The file to which dwz moves the DWARF that several programs share. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf/binary.h"

/* To be called before libdw opens `source`, which holds the DWARF of `file`. False, with a warning, if it must not. */
bool supplement_prepare(struct binary *file, struct binary *source);
/*
 * Finds the supplement that `dwarf` names, if any, and joins the two. `shared` is for the caller to end.
 * False, with a warning, if it is missing.
 */
bool supplement_attach(struct binary *file, struct binary *source, Dwarf *dwarf, Dwarf **shared);

/* What .debug_sup holds. Both point into the section's bytes. */
struct supplement_link {
	const char *name;
	const void *id;
	size_t id_size;
	bool is_supplement; /* this is the supplement's own section, which has no name */
};

bool supplement_link_parse(const uint8_t *bytes, size_t size, struct supplement_link *link);
