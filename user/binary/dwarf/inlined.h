/* The copies of a function that DWARF shows inside other code, where a probe on the function sees no call. */
#pragma once

#include "binary/dwarf/debug_info.h"
#include "binary/elf/symbols.h"

/*
 * Counts those of every function in the file with this symbol's name; with `is_one_overload`, with its signature.
 * False if that cannot be told: DWARF does not describe the function, or is too large to search (with a warning).
 */
bool binary_inlined_copies(struct binary *file, const struct symbol *function, bool is_one_overload, uint32_t *count);

struct inlined_copy {
	Dwarf_Die *die, *function;
	uint64_t host_entry;		      /* of the function whose code it is in */
	const void *name_key, *signature_key; /* the same for all copies with that name, or that signature */
};

typedef void inlined_copy_visitor(const struct inlined_copy *copy, void *context);

/* Visits each copy that stands for a call, however long that takes. */
void debug_info_each_copy(struct debug_info *info, inlined_copy_visitor *visit, void *context);
/* The name keys that a symbol's copies may have; with `is_one_overload`, the signature keys. One may be NULL. */
void inlined_keys_of(struct debug_info *info, const struct symbol *function, bool is_one_overload, const void *keys[2]);
