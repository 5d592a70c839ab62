/*
 * A resolver returns one of a few functions, chosen by the processor's features. Running it would mean running the
 * file's code as root, so this follows its branches and calls instead, and collects each function whose address it
 * takes or loads.
 */
#include "binary/code/ifunc.h"

#include "base/error.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"

#define MAX_TABLE_ENTRIES 64

struct walk {
	struct binary *file;
	struct arena *arena;
	address_list found;
	bool uses_vdso;
};

static void note_function(struct walk *walk, uint64_t address)
{
	if (!address || !binary_is_code(walk->file, address))
		return;
	const struct symbol *holder = binary_function_at(walk->file, address);

	if (holder && holder->address != address)
		return;
	vec_each(known, &walk->found)
		if (*known == address)
			return;
	vec_push(walk->arena, &walk->found, address);
}

/* A pointer that is loaded from a table may be any of the table's. */
static void note_pointers_at(void *context, uint64_t address, bool is_table)
{
	struct walk *walk = context;
	size_t word = binary_word_size(walk->file), size = word;

	vec_each(symbol, binary_symbols(walk->file))
		if (is_table && symbol->address == address && symbol->kind == SYMBOL_OBJECT &&
		    symbol->size <= MAX_TABLE_ENTRIES * word)
			size = symbol->size;
	for (size_t at = 0; at + word <= size; at += word)
		note_function(walk, binary_pointer_at(walk->file, address + at));
}

static void note_address(void *context, uint64_t address)
{
	struct walk *walk = context;

	if (binary_is_code(walk->file, address)) {
		note_function(walk, address);
	} else if (binary_segment_at(walk->file, address)) {
		const char *text = binary_string_at(walk->file, address);

		walk->uses_vdso |= text && text_starts_with(text, "__vdso_");
		note_pointers_at(walk, address, true);
	}
}

static bool is_same_function(void *context, uint64_t address, uint64_t other)
{
	const struct walk *walk = context;

	return binary_function_at(walk->file, address) == binary_function_at(walk->file, other);
}

/* Newer versions of glibc do not seek the vDSO's function by name, but take it from the loader's data. */
static void note_loaded_pointer(void *context)
{
	struct walk *walk = context;

	walk->uses_vdso |= binary_imports(walk->file, "_rtld_global_ro");
}

int binary_ifunc_candidates(struct binary *file, const struct symbol *ifunc, struct arena *arena,
			    address_list *functions)
{
	struct walk walk = { .file = file, .arena = arena };
	const struct resolver_visitor visitor = { &walk,
						  file->header.e_type == ET_EXEC,
						  note_address,
						  note_pointers_at,
						  is_same_function,
						  note_loaded_pointer };

	if (file->arch->instructions->follow_resolver)
		file->arch->instructions->follow_resolver(&file->code, ifunc->address, &visitor);
	if (walk.uses_vdso)
		return fail_input_hint("Trace its callers instead.",
				       "%s in %s runs in the kernel's vDSO, where no probe can be placed", ifunc->name,
				       file->path);
	if (!walk.found.count)
		return fail_input_hint("Name the implementation itself.",
				       "%s in %s is an IFUNC, and its resolver's choices cannot be worked out",
				       ifunc->name, file->path);
	vec_each(address, &walk.found)
		vec_push(arena, functions, *address);
	return 0;
}
