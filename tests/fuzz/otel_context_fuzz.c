#include "fuzz.h"
#include "sys/proc/otel_context.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	struct otel_context context = { 0 };

	otel_context_parse(data, size, &arena, &context);
	arena_free(&arena);
	return 0;
}
