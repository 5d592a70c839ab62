#include "binary/code/decode.h"

bool code_decode(const struct binary *file, uint64_t address, struct instruction *instruction)
{
	return file->arch->instructions->decode(&file->code, address, instruction);
}

bool code_effects(const struct binary *file, uint64_t address, struct effects *effects)
{
	const struct instruction_set *set = file->arch->instructions;

	return set->effects && set->effects(&file->code, address, effects);
}

bool code_is_single_stepped(const struct binary *file, uint64_t address)
{
	return !file->arch->instructions->is_emulated(&file->code, address);
}

bool code_is_doubtful_for_uprobe(const struct binary *file, uint64_t address)
{
	const struct instruction_set *set = file->arch->instructions;

	return set->is_doubtful_for_uprobe && set->is_doubtful_for_uprobe(&file->code, address);
}

bool code_is_about_to_return(const struct binary *file, uint64_t address)
{
	const struct instruction_set *set = file->arch->instructions;

	return set->is_about_to_return && set->is_about_to_return(&file->code, address);
}
