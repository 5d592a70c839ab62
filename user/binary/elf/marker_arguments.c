/* Operands name symbols as the compiler saw them. This does the linker's part, from the symbols that are left. */
#include "binary/elf/marker_arguments.h"

#include "arch/operand_parser.h"
#include "base/text.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"

#define PAGE_OFFSET_MASK 0xfff

/*
 * Among symbols of one name, the site means its own source file's static, or else the global. Only a site in a static
 * function is known to belong to a source file.
 */
static const struct symbol *choose_symbol(struct binary *file, uint64_t site, const symbol_list *candidates)
{
	const struct symbol *global = NULL, *own = NULL;
	size_t others = 0;

	vec_each(symbol, candidates)
		others += symbol->address != candidates->items[0].address;
	if (!others)
		return candidates->items;
	const struct symbol *function = binary_function_at(file, site);

	if (!function || !function->unit)
		return NULL;
	vec_each(symbol, candidates) {
		const struct symbol **choice = symbol->unit ? &own : &global;

		if (symbol->unit && symbol->unit != function->unit)
			continue;
		if (*choice)
			return NULL;
		*choice = symbol;
	}
	return own ? own : global;
}

/* The functions that give a string give NULL on success, and otherwise the reason. */
static const char *got_offset(struct binary *file, struct arena *arena, uint64_t *value)
{
	uint64_t table = binary_dynamic_value(file, DT_PLTGOT);
	symbol_list found = { 0 };

	binary_symbols_named(file, "_GLOBAL_OFFSET_TABLE_", arena, &found);
	if (found.count)
		table = found.items[0].address;
	*value -= table;
	return table ? NULL : "the global offset table cannot be found";
}

static const char *thread_offset(struct binary *file, uint64_t *value)
{
	const GElf_Phdr *block = binary_segment_of_type(file, PT_TLS);

	if (!block || binary_is_library(file) || file->arch->tls.variant != TLS_BELOW_THREAD_POINTER)
		return "the thread-local variable has no fixed place";
	*value += (uint64_t)arch_tls_block_offset(file->arch, block);
	return NULL;
}

static const char *add_symbol(struct binary *file, const struct symbol *symbol, struct arena *arena,
			      struct operand *operand)
{
	uint64_t value = symbol->address + (uint64_t)operand->location.offset;
	bool wants_thread_local = operand->use == USE_THREAD_OFFSET || operand->use == USE_BLOCK_OFFSET;
	const char *problem = NULL;

	if (wants_thread_local != (symbol->kind == SYMBOL_THREAD_LOCAL) || symbol->kind == SYMBOL_IFUNC)
		return "the symbol of that name is of another kind";
	switch (operand->use) {
	case USE_ADDRESS:
		operand->location.relative_to = BASE_FILE;
		break;
	case USE_GOT_OFFSET:
		problem = got_offset(file, arena, &value);
		break;
	case USE_BLOCK_OFFSET:
		/* In a program, the linker rewrites the code to count from the thread pointer instead. */
		problem = binary_is_library(file) ? NULL : thread_offset(file, &value);
		break;
	case USE_THREAD_OFFSET:
		problem = thread_offset(file, &value);
		break;
	case USE_PAGE_OFFSET:
		value &= PAGE_OFFSET_MASK;
		break;
	}
	operand->location.offset = (int64_t)value;
	return problem;
}

static const char *resolve(struct binary *file, uint64_t site, struct arena *arena, struct operand *operand)
{
	symbol_list candidates = { 0 };

	if (text_starts_with(operand->symbol, ".L"))
		return "the compiler's label is not kept in the file";
	binary_symbols_named(file, operand->symbol, arena, &candidates);
	if (!candidates.count)
		return "the symbol was stripped, and no debug file has it";
	const struct symbol *symbol = choose_symbol(file, site, &candidates);

	return symbol ? add_symbol(file, symbol, arena, operand) : "the symbol is ambiguous, as several have that name";
}

void marker_arguments(struct binary *file, const struct marker_site *site, struct arena *arena,
		      argument_list *arguments)
{
	operand_list operands = { 0 };

	operands_parse(file->arch, site->operands, arena, &operands);
	vec_each(operand, &operands) {
		const char *problem = operand->symbol ? resolve(file, site->address, arena, operand) : NULL;

		if (problem)
			operand->location =
				location_unavailable(arena_printf(arena, "%s: %s", operand->location.text, problem));
		vec_push(arena, arguments, (struct argument){ .type = operand->type, .location = operand->location });
	}
}
