/* The table of functions that Go's runtime needs (pclntab), and that stripping therefore leaves. Go 1.18 and later. */
#pragma once

#include "binary/elf/binary.h"

struct go_function {
	uint64_t address, size;
	const char *name;
	uint64_t record;   /* the address of its struct _func */
	uint8_t id, flags; /* the runtime's FuncID, whose numbers differ between versions, and FuncFlag */
	bool is_assembly;
	bool is_foreign;		   /* C code that Go's own linker took in */
	bool is_wrapper;		   /* the compiler made it, to pass calls on */
	const struct go_function *wrapped; /* if it is a wrapper for a function of the same name */
};

/* The start of struct _func. The tables are offsets for go_pc_value(), and 0 where there is none. */
struct go_record {
	uint32_t start, name_offset, unused[2];
	uint32_t stack_sizes, files, lines;
	uint32_t pc_table_count, first_file;
};

struct go_table {
	VEC(struct go_function) functions; /* by address */
	uint64_t header;
	const char *names;
	uint64_t names_size;
	uint64_t units, file_names, pc_tables; /* the addresses of the runtime's cutab, filetab and pctab */
	uint8_t instruction_size;	       /* the unit of the steps in a table of values */
	uint8_t wrapper_id;
	bool has_start_lines; /* the layouts are those of Go 1.20 and later */

	/* Where the functions' other data is, which binary/go/lines.c finds at its first use. */
	uint64_t function_data;
	bool function_data_was_sought;
};

/* It is empty for a file without such a table. */
const struct go_table *go_table_of(struct binary *file);
/* Reads the table whose header is at that address, into the file's arena. */
void go_table_read(struct binary *file, uint64_t address, struct go_table *table);
/* The function that holds the address, or NULL. */
const struct go_function *go_function_at(struct binary *file, uint64_t address);
