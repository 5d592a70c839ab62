#include "fuzz.h"

#include <stdlib.h>

#include "sys/cache/marker_cache_format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	cached_file_list files = { 0 }, again = { 0 };
	unsigned long version;

	marker_cache_parse((const char *)data, size, &arena, &files, &version);
	char *text = marker_cache_format(&files, &size);

	if (marker_cache_parse(text, size, &arena, &again, &version) != CACHE_INTACT || again.count != files.count)
		abort();
	free(text);
	arena_free(&arena);
	return 0;
}
