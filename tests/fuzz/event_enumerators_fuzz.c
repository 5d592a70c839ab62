/* The one pass over a format's text that is ours. libtraceevent parses the rest, and trusts the kernel to write it. */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "sys/kernel/event_enumerators.h"

static bool find_short_name(void *context __attribute__((unused)), const char *name, uint64_t *value)
{
	*value = strlen(name);
	return *value < 8;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct enumerator_source source = { .find = find_short_name };
	struct arena arena = { 0 };
	char *text = strndup((const char *)data, size);
	const char *resolved = resolve_enumerators(text, &source, &arena);

	if ((!strchr(text, '{') && strcmp(text, resolved) != 0) || call_length(text) > strlen(text))
		abort();
	free(text);
	arena_free(&arena);
	return 0;
}
