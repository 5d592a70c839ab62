#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "lang/filter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	char *text = memcpy(xcalloc(size + 1, 1), data, size);

	filter_parse(text, &arena);
	free(text);
	arena_free(&arena);
	return 0;
}
