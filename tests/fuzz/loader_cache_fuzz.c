#include "fuzz.h"

#include "sys/proc/loader_cache.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	cached_library_list libraries = { 0 };

	loader_cache_parse(data, size, &arch_x86_64, &arena, &libraries);
	arena_free(&arena);
	return 0;
}
