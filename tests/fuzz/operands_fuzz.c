#include "fuzz.h"

#include "arch/operand.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	operand_list operands = { 0 };
	const char *text = arena_strndup(&arena, (const char *)data, size);

	for (enum machine machine = MACHINE_X86_64; machine <= MACHINE_ARM64; machine++)
		operands_parse(machine, text, &arena, &operands);
	arena_free(&arena);
	return 0;
}
