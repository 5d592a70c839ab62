/* Functions that would notice a kernel return probe, which puts another address in the place of their caller's. */
#include "binary/code/body.h"
#include "binary/code/code.h"
#include "binary/code/ranges.h"
#include "binary/elf/dynamic.h"

#define MAX_BODIES 32

/* The place in the stack that an operand names, if it may be the return address. */
static struct frame_slot slot_of(const struct binary *file, const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM || operand->mem.index != X86_REG_INVALID)
		return (struct frame_slot){ FRAME_UNKNOWN, 0 };
	if (operand->mem.base == X86_REG_RSP || operand->mem.base == X86_REG_ESP)
		return (struct frame_slot){ FRAME_AT_SP, (int32_t)operand->mem.disp };
	bool is_above_frame_pointer = (operand->mem.base == X86_REG_RBP || operand->mem.base == X86_REG_EBP) &&
				      operand->mem.disp == binary_word_size(file);

	return (struct frame_slot){ is_above_frame_pointer ? FRAME_AT_FP : FRAME_UNKNOWN, (int32_t)operand->mem.disp };
}

/* Where the instruction reads the stack, if it does. */
static struct frame_slot slot_read(struct binary *file, uint64_t address)
{
	const cs_insn *decoded = code_decode_x86(file, address);

	if (decoded && decoded->id == X86_INS_POP)
		return (struct frame_slot){ FRAME_AT_SP, 0 };
	if (!decoded || (decoded->id != X86_INS_MOV && decoded->id != X86_INS_PUSH))
		return (struct frame_slot){ FRAME_UNKNOWN, 0 };
	return slot_of(file, &decoded->detail->x86.operands[decoded->id == X86_INS_MOV]);
}

static bool reads_return_address_at(struct binary *file, uint64_t address)
{
	struct frame_slot read = slot_read(file, address);

	if (read.place == FRAME_UNKNOWN)
		return false;
	struct frame_slot kept = code_frame_at(file, address).return_address;

	return kept.place == read.place && kept.offset == read.offset;
}

static bool was_read(const struct body *bodies, size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (body_holds(&bodies[i], address))
			return true;
	return false;
}

/* In the function, or in those that it jumps to. Each is read once, as a hot and a cold part have many jumps between
 * them. */
static bool reads_return_address(struct binary *file, uint64_t entry)
{
	struct arena scratch = { 0 };
	struct body bodies[MAX_BODIES];
	bool reads = reads_return_address_at(file, entry);
	size_t count = body_at(file, entry, &scratch, &bodies[0]);

	for (size_t i = 0; i < count && !reads; i++) {
		vec_each(step, &bodies[i].instructions) {
			if (step->flow == FLOW_NEXT)
				reads |= reads_return_address_at(file, step->address);
			else if (step->flow == FLOW_JUMP && count < MAX_BODIES &&
				 !was_read(bodies, count, step->target) && !code_in_plt(file, step->target))
				count += body_at(file, step->target, &scratch, &bodies[count]);
		}
	}
	arena_free(&scratch);
	return reads;
}

bool code_needs_own_return_address(struct binary *file, uint64_t entry)
{
	/* At a program's entry, the word in that place is argc. */
	if (entry == file->header.e_entry && !binary_is_library(file))
		return true;
	struct frame_slot at_entry = code_frame_at(file, entry).return_address;

	if (at_entry.place == FRAME_AT_FP || (at_entry.place == FRAME_AT_SP && at_entry.offset))
		return true;
	return file->machine != MACHINE_ARM64 && reads_return_address(file, entry);
}

static bool is_stack_pointer(const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG && (operand->reg == X86_REG_RSP || operand->reg == X86_REG_ESP);
}

/* Compilers move the stack pointer only by constants, unless the frame has a variable size. */
static bool x86_keeps_to_stack(struct binary *file, const struct instruction *instruction, bool precedes_return)
{
	struct frame_slot kept = code_frame_at(file, instruction->address).return_address;
	const cs_insn *decoded = code_decode_x86(file, instruction->address);

	/* Those that capstone does not know are vector instructions. */
	if (!decoded)
		return true;
	const cs_x86_op *operands = decoded->detail->x86.operands;

	switch (decoded->id) {
	case X86_INS_SYSCALL:
	case X86_INS_SYSENTER:
	case X86_INS_INT:
		return false;
	case X86_INS_PUSH:
		return !precedes_return;
	case X86_INS_POP:
		return !is_stack_pointer(&operands[0]);
	case X86_INS_RET:
	case X86_INS_LEAVE:
		return true;
	case X86_INS_ADD:
	case X86_INS_SUB:
		if (is_stack_pointer(&operands[0]))
			return operands[1].type == X86_OP_IMM;
		break;
	default:
		break;
	}
	for (unsigned i = 0; i < decoded->detail->x86.op_count; i++) {
		struct frame_slot used = slot_of(file, &operands[i]);

		if (is_stack_pointer(&operands[i]) && (i == 0 || decoded->id == X86_INS_XCHG))
			return false;
		if (used.place != FRAME_UNKNOWN &&
		    (kept.place == FRAME_UNKNOWN || (kept.place == used.place && kept.offset == used.offset)))
			return false;
	}
	return true;
}

/* The return address is in x30, which a leaf has no need to name. Nor does a small one touch the stack pointer. */
static bool arm64_keeps_to_stack(struct binary *file, const struct instruction *instruction)
{
	uint32_t word = 0;

	binary_read(file, instruction->address, &word, sizeof(word));
	bool is_system_call = (word & 0xffe0001f) == 0xd4000001, sets_sp = (word & 0xbf80001f) == 0x9100001f;
	bool names_x30 = (word & 31) == 30 || (word >> 10 & 31) == 30 || (word >> 16 & 31) == 30;

	return instruction->flow != FLOW_NEXT || !(is_system_call || sets_sp || names_x30);
}

bool code_keeps_to_its_stack(struct binary *file, uint64_t entry)
{
	struct arena scratch = { 0 };
	struct body body = { 0 };
	bool keeps = body_at(file, entry, &scratch, &body) && body.is_sound;

	for (size_t i = 0; keeps && i < body.instructions.count; i++) {
		const struct instruction *at = &body.instructions.items[i];

		if (at->target && !body_holds(&body, at->target))
			keeps = false;
		else if (file->machine == MACHINE_ARM64)
			keeps = arm64_keeps_to_stack(file, at);
		else
			keeps = x86_keeps_to_stack(file, at,
						   i + 1 < body.instructions.count && at[1].flow == FLOW_RETURN);
	}
	arena_free(&scratch);
	return keeps;
}
