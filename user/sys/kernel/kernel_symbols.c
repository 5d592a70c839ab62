#include "sys/kernel/kernel_symbols.h"

#include <stdlib.h>

#include "base/text.h"
#include "sys/kernel/kernel_text.h"
#include "sys/kernel/syscalls.h"

/* Nothing marks the end of a module's last function, so an address far beyond its start is not taken to be in it. */
#define MAX_MODULE_FUNCTION_SIZE (128 << 10)

struct kernel_symbols {
	struct kernel_text text;
};

struct kernel_symbols *kernel_symbols_new(void)
{
	return xcalloc(1, sizeof(struct kernel_symbols));
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (symbols)
		kernel_text_free(&symbols->text);
	free(symbols);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct text_symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->name > b->name) - (a->name < b->name);
}

/* The kernel proper comes first, and in order. Sorting it again would take a copy of it. */
static void sort_by_address(struct kernel_text *text)
{
	size_t in_order = 1;

	while (in_order < text->count && text->symbols[in_order - 1].address <= text->symbols[in_order].address)
		in_order++;
	for (size_t i = in_order; i < text->count; i++)
		while (in_order && text->symbols[in_order - 1].address > text->symbols[i].address)
			in_order--;
	if (in_order < text->count)
		qsort(text->symbols + in_order, text->count - in_order, sizeof(*text->symbols), compare_addresses);
}

/* Ranks the names of one address, so that the one that people know is shown. */
static int preference(const struct kernel_text *text, const struct text_symbol *symbol)
{
	if (symbol->region == REGION_END)
		return 0;
	return text_starts_with(text_symbol_name(text, symbol), SYSCALL_WRAPPER_PREFIX) ? 3 : 1 + symbol->is_global;
}

bool kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address, struct kernel_symbol *symbol)
{
	struct kernel_text *text = &symbols->text;

	if (!text->is_complete) {
		kernel_text_read_all(text);
		sort_by_address(text);
	}
	size_t count = array_count_up_to(text->symbols, text->count, address, address);

	if (!count || !text->symbols[count - 1].address)
		return false;
	const struct text_symbol *best = &text->symbols[count - 1];

	for (; count && text->symbols[count - 1].address == best->address; count--)
		if (preference(text, &text->symbols[count - 1]) >= preference(text, best))
			best = &text->symbols[count - 1];
	if (best->region == REGION_END ||
	    (best->module != NO_MODULE && address - best->address > MAX_MODULE_FUNCTION_SIZE))
		return false;
	*symbol = (struct kernel_symbol){ text_symbol_name(text, best), text_symbol_module(text, best), best->address };
	return true;
}
