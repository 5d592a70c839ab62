#include "binary/code/plt.h"

#include "binary/code/ranges.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/got.h"

uint64_t plt_stub_slot(struct binary *file, uint64_t stub)
{
	return file->arch->instructions->stub_slot(&file->code, stub, binary_dynamic_value(file, DT_PLTGOT));
}

uint64_t plt_jump_slot(const struct binary *file, const struct instruction *jump)
{
	const struct instruction_set *set = file->arch->instructions;

	return set->certain_slot ? set->certain_slot(&file->code, jump) : 0;
}

static uint64_t own_function_in(struct binary *file, uint64_t slot)
{
	if (!slot)
		return 0;
	struct slot_content content = got_slot_content(file, slot);

	return content.kind == SLOT_SYMBOL ? content.address : 0;
}

uint64_t plt_destination(struct binary *file, const struct instruction *instruction)
{
	uint64_t target = instruction->target;

	if (target)
		return code_in_plt(file, target) ? own_function_in(file, plt_stub_slot(file, target)) : target;
	if (instruction->flow != FLOW_CALL && instruction->flow != FLOW_INDIRECT_JUMP)
		return 0;
	const struct instruction_set *set = file->arch->instructions;
	uint64_t got = binary_dynamic_value(file, DT_PLTGOT);

	target = set->likely_target ? set->likely_target(&file->code, instruction) : 0;
	return target ?: own_function_in(file, set->likely_slot(&file->code, instruction, got));
}
