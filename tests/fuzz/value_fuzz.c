#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "lang/value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	char *text = memcpy(xcalloc(size + 1, 1), data, size);
	struct value_spec value;

	value_parse(text, &arena, &value);
	variable_parse(text, &arena, &value);
	value_list_parse(text, &arena, &(value_list){ 0 });
	free(text);
	arena_free(&arena);
	return 0;
}
