/* The text symbols of /proc/kallsyms. The kernel formats that file slowly, so it is read only as far as is needed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/vec.h"

enum text_region {
	REGION_CODE,
	REGION_UNINSTRUMENTED, /* entry, idle and kprobe code, which the kernel keeps free of probes */
	REGION_NOT_FUNCTIONS,  /* freed start-up code, and trampolines */
	REGION_END,	       /* no symbol of its own: the code before it ends here */
};

/* Modules are numbered from 1, in the order of `modules`. */
#define NO_MODULE 0

struct text_symbol {
	uint64_t address;
	uint32_t name;	 /* an offset in `names` */
	uint16_t module; /* NO_MODULE in the kernel proper */
	uint8_t region;
	bool is_global;
};

/* A zeroed one is ready. Reading more moves the symbols and their names. */
struct kernel_text {
	struct text_symbol *symbols;
	size_t count, capacity;
	char *names;
	size_t names_size, names_capacity;
	string_list modules;
	struct arena arena;

	FILE *file;
	bool is_complete;
	int error; /* an errno */
	unsigned uninstrumented_depth;
	bool is_outside_functions;
};

/* Adds one symbol; false at the end of the file. */
bool kernel_text_read_next(struct kernel_text *text);
void kernel_text_read_all(struct kernel_text *text);
void kernel_text_free(struct kernel_text *text);

static inline const char *text_symbol_name(const struct kernel_text *text, const struct text_symbol *symbol)
{
	return text->names + symbol->name;
}

static inline const char *text_symbol_module(const struct kernel_text *text, const struct text_symbol *symbol)
{
	return symbol->module == NO_MODULE ? NULL : text->modules.items[symbol->module - 1];
}
