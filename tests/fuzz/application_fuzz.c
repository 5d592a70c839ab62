#include <string.h>

#include "fuzz.h"
#include "lang/application_file.h"
#include "lang/text_file.h"

static bool holds_for_some(void *program __attribute__((unused)), const char *text)
{
	return strlen(text) % 2;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct program_test test = { .has_text = holds_for_some,
					   .has_function = holds_for_some,
					   .has_marker = holds_for_some };
	struct arena arena = { 0 };
	struct application application;
	const char *text = text_file_decode("fuzz.app", (const char *)data, size, &arena);

	if (text && application_parse("fuzz.app", text, &test, &arena, &application) == 0)
		application_labels(&application, "m", "a:b");
	arena_free(&arena);
	return 0;
}
