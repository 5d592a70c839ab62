#include "arch/x86/jumps.h"

#include "arch/x86/decode.h"

#define NOTRACK_PREFIX 0x3e
/* endbr64, mold's load of an index, and the jump. */
#define MAX_STUB_INSTRUCTIONS 3
/* An opcode, a ModRM byte and a 32-bit displacement. */
#define GOT_BRANCH_SIZE 6

static struct jump_evidence through_table(uint64_t table)
{
	return (struct jump_evidence){ .reads_table = true, .table = table };
}

/* The table's address is in the operand itself, or was loaded shortly before `user`. */
static struct jump_evidence examine_load(const struct code_reader *code, const struct jump_context *context,
					 const struct instruction *user, x86_op_mem memory)
{
	if (memory.index == X86_REG_INVALID)
		return (struct jump_evidence){ 0 };
	if (memory.base == X86_REG_INVALID)
		return through_table(memory.disp);
	for (const struct instruction *at = user; at-- > jump_lookback(context, user);) {
		const cs_insn *decoded = at->reference ? x86_decode(code, at->address) : NULL;

		if (decoded && decoded->id == X86_INS_LEA && decoded->detail->x86.operands[0].reg == memory.base)
			return through_table(at->reference + memory.disp);
	}
	return (struct jump_evidence){ 0 };
}

/*
 * Position-independent code adds a 32-bit distance from its table to a base, and assembly may add a multiple of its
 * cases' size to a label. No call through a pointer does either.
 */
static struct jump_evidence examine_register(const struct code_reader *code, const struct jump_context *context,
					     x86_reg target)
{
	struct jump_evidence evidence = { 0 };
	bool has_offset = false;

	for (const struct instruction *at = jump_lookback(context, context->jump); at < context->jump; at++) {
		const cs_insn *decoded = x86_decode(code, at->address);

		if (at->flow != FLOW_NEXT && at->flow != FLOW_BRANCH) {
			evidence = (struct jump_evidence){ 0 };
			has_offset = false;
		}
		if (!decoded || decoded->detail->x86.op_count != 2)
			continue;
		const cs_x86_op *operands = decoded->detail->x86.operands, source = operands[1];

		has_offset |= instruction_takes_label(at, context) ||
			      (decoded->id != X86_INS_LEA && source.type == X86_OP_MEM && source.mem.scale == 4 &&
			       source.size == 4);
		if (operands[0].type != X86_OP_REG || operands[0].reg != target)
			continue;
		bool adds = decoded->id == X86_INS_ADD ||
			    (decoded->id == X86_INS_LEA && source.mem.index != X86_REG_INVALID);

		if (decoded->id == X86_INS_MOV && source.type == X86_OP_MEM)
			evidence = examine_load(code, context, at, source.mem);
		else
			evidence = (struct jump_evidence){ .is_local = has_offset && adds };
	}
	return evidence;
}

struct jump_evidence x86_examine_jump(const struct code_reader *code, const struct jump_context *context)
{
	const cs_insn *decoded = x86_decode(code, context->jump->address);

	if (!decoded || decoded->id != X86_INS_JMP || context->jump->reference)
		return (struct jump_evidence){ 0 };
	/* With -fcf-protection, compilers mark the jump of a switch so. */
	if (decoded->bytes[0] == NOTRACK_PREFIX)
		return (struct jump_evidence){ .is_local = true };
	cs_x86_op operand = decoded->detail->x86.operands[0];
	struct jump_evidence evidence = operand.type == X86_OP_REG
						? examine_register(code, context, operand.reg)
						: examine_load(code, context, context->jump, operand.mem);

	evidence.is_local_if_in_frame = true;
	return evidence;
}

/* x86-64 goes through `*SLOT(%rip)`. i386 goes through `*SLOT`, or `*OFFSET(%ebx)` where %ebx points at the GOT. */
uint64_t x86_likely_slot(const struct code_reader *code, const struct instruction *branch, uint64_t got)
{
	const cs_insn *decoded = code->arch->word_size == 4 ? x86_decode(code, branch->address) : NULL;
	const cs_x86_op *operand = decoded ? &decoded->detail->x86.operands[0] : NULL;

	if (!operand || operand->type != X86_OP_MEM || operand->mem.index || operand->mem.segment)
		return branch->reference;
	if (!operand->mem.base)
		return (uint32_t)operand->mem.disp;
	return got && operand->mem.base == X86_REG_EBX && branch->size >= GOT_BRANCH_SIZE ? got + operand->mem.disp : 0;
}

uint64_t x86_certain_slot(const struct code_reader *code, const struct instruction *branch)
{
	return x86_likely_slot(code, branch, 0);
}

/* In a PLT stub %ebx is no guess: the ABI has the caller point it at the GOT. */
uint64_t x86_stub_slot(const struct code_reader *code, uint64_t stub, uint64_t got)
{
	struct instruction at;

	for (int i = 0; i < MAX_STUB_INSTRUCTIONS && x86_decode_flow(code, stub, &at); i++, stub += at.size)
		if (at.flow != FLOW_NEXT)
			return at.flow == FLOW_INDIRECT_JUMP ? x86_likely_slot(code, &at, got) : 0;
	return 0;
}
