#include "arch/x86/stack.h"

#include "arch/x86/decode.h"

#define RET 0xc3

/* The place in the stack that an operand names, if it may be the return address. */
static struct frame_slot slot_of(const struct code_reader *code, const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM || operand->mem.index != X86_REG_INVALID)
		return (struct frame_slot){ FRAME_UNKNOWN, 0 };
	if (operand->mem.base == X86_REG_RSP || operand->mem.base == X86_REG_ESP)
		return (struct frame_slot){ FRAME_AT_SP, (int32_t)operand->mem.disp };
	bool is_above_frame_pointer = (operand->mem.base == X86_REG_RBP || operand->mem.base == X86_REG_EBP) &&
				      operand->mem.disp == code->arch->word_size;

	return (struct frame_slot){ is_above_frame_pointer ? FRAME_AT_FP : FRAME_UNKNOWN, (int32_t)operand->mem.disp };
}

struct frame_slot x86_stack_read(const struct code_reader *code, uint64_t address)
{
	const cs_insn *decoded = x86_decode(code, address);

	if (decoded && decoded->id == X86_INS_POP)
		return (struct frame_slot){ FRAME_AT_SP, 0 };
	if (!decoded || (decoded->id != X86_INS_MOV && decoded->id != X86_INS_PUSH))
		return (struct frame_slot){ FRAME_UNKNOWN, 0 };
	return slot_of(code, &decoded->detail->x86.operands[decoded->id == X86_INS_MOV]);
}

static bool is_stack_pointer(const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG && (operand->reg == X86_REG_RSP || operand->reg == X86_REG_ESP);
}

/* Compilers move the stack pointer only by constants, unless the frame has a variable size. */
bool x86_keeps_to_stack(const struct code_reader *code, const struct instruction *instruction, struct frame_slot kept,
			bool precedes_return)
{
	const cs_insn *decoded = x86_decode(code, instruction->address);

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
		struct frame_slot used = slot_of(code, &operands[i]);

		if (is_stack_pointer(&operands[i]) && (i == 0 || decoded->id == X86_INS_XCHG))
			return false;
		if (used.place != FRAME_UNKNOWN &&
		    (kept.place == FRAME_UNKNOWN || (kept.place == used.place && kept.offset == used.offset)))
			return false;
	}
	return true;
}

/* At a `ret`, or at the `mov (%esp), REGISTER` before it with which i386 code learns its own address. */
bool x86_is_about_to_return(const struct code_reader *code, uint64_t address)
{
	size_t size;
	const uint8_t *bytes = code->bytes_at(code->file, address, &size);

	return bytes && (bytes[0] == RET || (size >= 4 && bytes[0] == 0x8b && (bytes[1] & 0xc7) == 0x04 &&
					     bytes[2] == 0x24 && bytes[3] == RET));
}
