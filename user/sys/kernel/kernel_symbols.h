/* Names for kernel addresses, from /proc/kallsyms. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct kernel_symbol {
	const char *name;
	const char *module; /* NULL in the kernel proper */
	uint64_t address;   /* of its start */
};

/* Reads nothing until the first look-up. */
struct kernel_symbols *kernel_symbols_new(void);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* False if no function holds the address, or the kernel hides addresses. The strings live as long as `symbols`. */
bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address, struct kernel_symbol *symbol);
