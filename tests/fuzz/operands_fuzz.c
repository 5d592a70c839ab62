#include "fuzz.h"

#include "arch/operand_parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	operand_list operands = { 0 };
	const char *text = arena_strndup(&arena, (const char *)data, size);

	operands_parse(&arch_x86_64, text, &arena, &operands);
	operands_parse(&arch_i386, text, &arena, &operands);
	operands_parse(&arch_arm64, text, &arena, &operands);
	arena_free(&arena);
	return 0;
}
