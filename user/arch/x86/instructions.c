#include "arch/x86/instructions.h"

#include "arch/x86/decode.h"
#include "arch/x86/jumps.h"
#include "arch/x86/resolver.h"
#include "arch/x86/stack.h"
#include "arch/x86/uprobes.h"

#define LOCK_PREFIX 0xf0

static bool is_nop(const struct code_reader *code, uint64_t address)
{
	size_t size, at = 0;
	const uint8_t *bytes = code->bytes_at(code->file, address, &size);

	if (!bytes)
		return false;
	/* Long nops are padded with operand-size and segment prefixes. */
	while (at < size && (bytes[at] == 0x66 || bytes[at] == 0x2e))
		at++;
	return (at < size && bytes[at] == 0x90) || (at + 1 < size && bytes[at] == 0x0f && bytes[at + 1] == 0x1f);
}

static uint64_t apparent_target(const uint8_t *code, uint64_t address)
{
	unsigned opcode_size = code[0] == 0xe9 ? 1 : code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? 2 : 0;
	int32_t distance;

	if (code[0] == 0xeb || (code[0] & 0xf0) == 0x70)
		return address + 2 + (int8_t)code[1];
	memcpy(&distance, code + opcode_size, sizeof(distance));
	return opcode_size ? address + opcode_size + sizeof(distance) + distance : 0;
}

static const struct jump_patterns jump_patterns = {
	.apparent_target = apparent_target,
	.longest = 6,
	.short_reach = 130,
	.long_first_bytes = { 0xe9, 0x0f },
};

const struct instruction_set x86_instructions = {
	.may_fall_through = true,
	/* Atomic code may jump over its lock prefix when the program has one thread. */
	.skippable_prefix = LOCK_PREFIX,
	.decode = x86_decode_flow,
	.is_nop = is_nop,
	.is_emulated = x86_is_emulated,
	.examine_jump = x86_examine_jump,
	.keeps_to_stack = x86_keeps_to_stack,
	.stub_slot = x86_stub_slot,
	.likely_slot = x86_likely_slot,
	.certain_slot = x86_certain_slot,
	.effects = x86_effects,
	.is_doubtful_for_uprobe = x86_is_doubtful_for_uprobe,
	.stack_read = x86_stack_read,
	.is_about_to_return = x86_is_about_to_return,
	.follow_resolver = x86_follow_resolver,
	.jump_patterns = &jump_patterns,
};
