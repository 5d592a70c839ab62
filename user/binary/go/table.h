/* The table of functions that Go's runtime needs (pclntab), and that stripping therefore leaves. Go 1.18 and later. */
#pragma once

#include "binary/elf/binary.h"

struct go_function {
	uint64_t address, size;
	const char *name;
	bool is_assembly;
	bool is_foreign;		   /* C code that Go's own linker took in */
	bool is_wrapper;		   /* the compiler made it, to pass calls on */
	const struct go_function *wrapped; /* if it is a wrapper for a function of the same name */
};

/* By address. */
struct go_table {
	VEC(struct go_function) functions;
};

/* It is empty for a file without such a table. */
const struct go_table *go_table_of(struct binary *file);
/* Reads the table whose header is at that address, into the file's arena. */
void go_table_read(struct binary *file, uint64_t address, struct go_table *table);
/* The function that holds the address, or NULL. */
const struct go_function *go_function_at(struct binary *file, uint64_t address);
