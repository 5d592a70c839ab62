#include "report/kernel_code_names.h"

#include <inttypes.h>

#include "base/hashmap.h"
#include "base/memory.h"
#include "sys/kernel/kernel_symbols.h"

/* Rows keep their cells, which do not own their text. Only the main thread makes cells. */
static struct {
	struct arena arena;
	struct hashmap by_address;
	struct kernel_symbols *symbols;
} names;

const char *kernel_code_name(uint64_t address)
{
	const char *name = hashmap_get(&names.by_address, &address, sizeof(address));
	struct kernel_symbol symbol;

	if (name)
		return name;
	names.symbols = names.symbols ?: kernel_symbols_new();
	if (!kernel_symbols_find(names.symbols, address, &symbol))
		return NULL;
	if (address == symbol.address)
		return symbol.name;
	return *hashmap_slot(&names.by_address, &address, sizeof(address)) =
		       arena_printf(&names.arena, "%s+%#" PRIx64, symbol.name, address - symbol.address);
}
