/* What the dynamic loader reads from a file. All of it comes through PT_DYNAMIC, so it needs no section headers. */
#pragma once

#include "binary/elf/binary.h"

/* The value of the first entry with this tag, or 0. */
uint64_t binary_dynamic_value(struct binary *file, int64_t tag);
/* For DT_SONAME, DT_RPATH and DT_RUNPATH; NULL if it is absent. */
const char *binary_dynamic_string(struct binary *file, int64_t tag);
/* The names of the libraries that the file asks for, in order. */
const string_list *binary_needed(struct binary *file);
/* A shared library, even one that can also be run. PIE and static-pie programs are not. */
bool binary_is_library(struct binary *file);
/* The dynamic loader itself. */
bool binary_is_loader(const struct binary *file);
/* Code that runs once in a process, after the file's relocation and before the rest of its code; or 0. */
uint64_t binary_init_address(struct binary *file);

/* A table of symbols as the file has it, in the mapping. */
struct raw_symbols {
	const uint8_t *entries;
	const char *names;
	size_t count, names_size;
	bool is_32_bit;
};

const struct raw_symbols *binary_dynamic_symbols(struct binary *file);
/* Returns the symbol's name, or NULL if there is no such symbol or it is damaged. */
const char *raw_symbol_at(const struct raw_symbols *table, size_t index, GElf_Sym *symbol);
/* The version that a dynamic symbol is defined with, or NULL. `is_old` unless new programs link to that one. */
const char *binary_dynamic_symbol_version(struct binary *file, size_t index, bool *is_old);

struct relocation {
	uint64_t address; /* of the word that it fills */
	uint64_t addend;
	uint32_t type, symbol_index;
};

/* Steps through the dynamic relocations, the PLT's too. `*cursor` starts at 0. */
bool binary_next_relocation(struct binary *file, size_t *cursor, struct relocation *relocation);
/* The link-time address that a pointer in the file's data starts out with; 0 if it leads to another file. */
uint64_t binary_pointer_at(struct binary *file, uint64_t slot);
