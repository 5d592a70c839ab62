#include "fuzz.h"
#include "lang/labels.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };

	labels_parse("fuzz", (const char *)data, size, &arena, &(label_list){ 0 });
	arena_free(&arena);
	return 0;
}
