#include "sys/kernel/kernel_symbols.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "sys/kernel/kernel_text.h"
#include "sys/kernel/syscalls.h"

/* Nothing marks the end of the last function of a module, or of start-up code. An address this far on is not in it. */
#define MAX_LAST_FUNCTION_SIZE (128 << 10)
#define SYMBOLS_PER_BLOCK 256

/* A run of the kernel proper's symbols. They would take megabytes, and a profile meets few, so they are compressed. */
struct block {
	uint64_t address; /* of the first */
	size_t count, size, packed_size;
	void *packed;
	struct kernel_text *text; /* once it has been needed */
};

struct kernel_symbols {
	struct arena arena;
	VEC(struct block) blocks;
	uint64_t blocks_end;
	struct kernel_text text; /* the rest, with the modules */
};

struct kernel_symbols *kernel_symbols_new(void)
{
	return xcalloc(1, sizeof(struct kernel_symbols));
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	kernel_text_free(&symbols->text);
	arena_free(&symbols->arena);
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

/* Whether the newest symbol follows a block's worth, all of the kernel proper and in order, and is no alias of theirs.
 */
static bool completes_block(const struct kernel_symbols *symbols)
{
	const struct text_symbol *list = symbols->text.symbols;
	size_t last = symbols->text.count - 1;

	if (last < SYMBOLS_PER_BLOCK || last > 2UL * SYMBOLS_PER_BLOCK || symbols->text.modules.count ||
	    list[last].address == list[last - 1].address || list[0].address < symbols->blocks_end)
		return false;
	for (size_t i = 0; i < last; i++)
		if (list[i].address > list[i + 1].address)
			return false;
	return true;
}

/* Moves all but the newest symbol into a block. */
static void pack_block(struct kernel_symbols *symbols)
{
	struct kernel_text *text = &symbols->text;
	struct text_symbol newest = text->symbols[text->count - 1];
	size_t count = text->count - 1, list_size = count * sizeof(newest), size = list_size + newest.name;
	uLongf packed_size = compressBound(size);
	Bytef *plain = xcalloc(1, size + packed_size), *packed = plain + size;

	memcpy(mempcpy(plain, text->symbols, list_size), text->names, newest.name);
	if (compress2(packed, &packed_size, plain, size, Z_BEST_SPEED) == Z_OK) {
		vec_push(&symbols->arena, &symbols->blocks,
			 (struct block){ text->symbols[0].address, count, size, packed_size,
					 arena_copy(&symbols->arena, packed, packed_size), NULL });
		symbols->blocks_end = newest.address;
		text->names_size -= newest.name;
		memmove(text->names, text->names + newest.name, text->names_size);
		newest.name = 0;
		text->symbols[0] = newest;
		text->count = 1;
	}
	free(plain);
}

static const struct kernel_text *text_around(struct kernel_symbols *symbols, uint64_t address)
{
	size_t count = array_count_up_to(symbols->blocks.items, symbols->blocks.count, address, address);

	if (!count || address >= symbols->blocks_end)
		return &symbols->text;
	struct block *block = &symbols->blocks.items[count - 1];

	if (!block->text) {
		struct text_symbol *list = arena_array(&symbols->arena, block->size, 1);
		bool is_whole =
			uncompress((Bytef *)list, &(uLongf){ block->size }, block->packed, block->packed_size) == Z_OK;
		struct kernel_text text = { list, is_whole ? block->count : 0, .names = (char *)(list + block->count) };

		block->text = arena_copy(&symbols->arena, &text, sizeof(text));
	}
	return block->text;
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
	if (!symbols->text.is_complete) {
		while (kernel_text_read_next(&symbols->text))
			if (completes_block(symbols))
				pack_block(symbols);
		sort_by_address(&symbols->text);
	}
	const struct kernel_text *text = text_around(symbols, address);
	size_t count = array_count_up_to(text->symbols, text->count, address, address);

	if (!count || !text->symbols[count - 1].address)
		return false;
	const struct text_symbol *best = &text->symbols[count - 1];

	for (; count && text->symbols[count - 1].address == best->address; count--)
		if (preference(text, &text->symbols[count - 1]) >= preference(text, best))
			best = &text->symbols[count - 1];
	bool may_be_last = best->module != NO_MODULE || best->region == REGION_NOT_FUNCTIONS;

	if (best->region == REGION_END || (may_be_last && address - best->address > MAX_LAST_FUNCTION_SIZE))
		return false;
	*symbol = (struct kernel_symbol){ text_symbol_name(text, best), text_symbol_module(text, best), best->address };
	return true;
}
