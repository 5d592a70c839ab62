/* A file's symbols, from .symtab, .dynsym, MiniDebugInfo and its separate debug file together. */
#pragma once

#include "binary/elf/binary.h"

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_IFUNC, /* the address is its resolver's */
	SYMBOL_OBJECT,
	SYMBOL_THREAD_LOCAL, /* the address is an offset into the file's TLS block */
};

struct symbol {
	const char *name; /* mangled, without a version */
	uint64_t address, size;
	enum symbol_kind kind;
	bool is_local, is_weak;
	bool is_old_version; /* name@VERSION, where new programs get name@@VERSION */
	uint32_t unit;	     /* for a static, a number that all the statics of its source file share; else 0 */
	const char *version; /* or NULL */
};

typedef VEC(struct symbol) symbol_list;

/* Every defined symbol once, by address. */
const symbol_list *binary_symbols(struct binary *file);
/* The function that holds the address, under its best-known name; or NULL. */
const struct symbol *binary_function_at(struct binary *file, uint64_t address);

struct symbol_range {
	const struct symbol *items;
	size_t count;
};

/* The symbols that start at the address. */
struct symbol_range binary_symbols_at(struct binary *file, uint64_t address);
/* Appends the symbols with exactly this mangled name: statics and versions make several. */
void binary_symbols_named(struct binary *file, const char *name, struct arena *arena, symbol_list *found);
/* Whether the file takes this symbol from a library. */
bool binary_imports(struct binary *file, const char *name);
