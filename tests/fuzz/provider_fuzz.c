#include "fuzz.h"
#include "lang/provider.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct provider_set set = { .arena = &arena };

	if (provider_set_parse(&set, "fuzz.d", (const char *)data, size) == 0)
		provider_set_find_by_count(&set, "app", "hit", 2);
	arena_free(&arena);
	return 0;
}
