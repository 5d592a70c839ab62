#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "sys/proc/mappings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	mapping_list mappings = { 0 };

	mappings_parse((const char *)data, size, &arena, &mappings);
	vec_each(mapping, &mappings)
		if (mapping->start >= mapping->end || strlen(mapping->path) > size)
			abort();
	arena_free(&arena);
	return 0;
}
