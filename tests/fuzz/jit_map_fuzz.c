#include <stdlib.h>

#include "fuzz.h"
#include "symbolize/jit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_symbols symbols = { 0 };

	if (jit_symbols_parse(&symbols, (const char *)data, size) > size)
		abort();
	for (size_t i = 0; i < symbols.all.count; i++)
		if (!jit_symbols_find(&symbols, symbols.all.items[i].start))
			abort();
	arena_free(&symbols.arena);
	return 0;
}
