/* Tells the indirect jump of a switch or a computed goto, which stays in its function, from that of a tail call. */
#include "binary/code/body.h"

#include "binary/elf/dynamic.h"

/* How far before an indirect jump the instructions that read its table are looked for. */
#define TABLE_LOOKBACK 8
#define NOTRACK_PREFIX 0x3e

/* A table of labels points into the middle of a function or of its cold part, as no table of functions does. */
static bool is_table_of_labels(struct binary *file, const struct body *body, uint64_t table)
{
	uint64_t first = 0;

	if (!binary_read(file, table, &first, binary_word_size(file)))
		return false;
	if (!first && file->header.e_type != ET_EXEC)
		first = binary_pointer_at(file, table);
	if (body_holds(body, first))
		return first != body->start;
	return first && first == body_possible_cold_part(file, body);
}

static const struct instruction *lookback_start(const struct body *body, const struct instruction *jump)
{
	return jump - body->instructions.items > TABLE_LOOKBACK ? jump - TABLE_LOOKBACK : body->instructions.items;
}

static bool takes_label(const struct body *body, const struct instruction *at)
{
	return !at->reads_reference && at->reference != body->start && body_holds(body, at->reference);
}

/* The table's address is in the operand itself, or was loaded shortly before `user`. */
static bool indexes_labels(struct binary *file, const struct body *body, const struct instruction *user,
			   x86_op_mem memory)
{
	if (memory.index == X86_REG_INVALID)
		return false;
	if (memory.base == X86_REG_INVALID)
		return is_table_of_labels(file, body, memory.disp);
	for (const struct instruction *at = user; at-- > lookback_start(body, user);) {
		const cs_insn *decoded = at->reference ? code_decode_x86(file, at->address) : NULL;

		if (decoded && decoded->id == X86_INS_LEA && decoded->detail->x86.operands[0].reg == memory.base)
			return is_table_of_labels(file, body, at->reference + memory.disp);
	}
	return false;
}

/*
 * Position-independent code adds a 32-bit distance from its table to a base, and assembly may add a multiple of its
 * cases' size to a label. No call through a pointer does either.
 */
static bool holds_label(struct binary *file, const struct body *body, const struct instruction *jump, x86_reg target)
{
	bool is_label = false, has_offset = false;

	for (const struct instruction *at = lookback_start(body, jump); at < jump; at++) {
		const cs_insn *decoded = code_decode_x86(file, at->address);

		if (at->flow != FLOW_NEXT && at->flow != FLOW_BRANCH)
			is_label = has_offset = false;
		if (!decoded || decoded->detail->x86.op_count != 2)
			continue;
		const cs_x86_op *operands = decoded->detail->x86.operands, source = operands[1];

		has_offset |= takes_label(body, at) || (decoded->id != X86_INS_LEA && source.type == X86_OP_MEM &&
							source.mem.scale == 4 && source.size == 4);
		if (operands[0].type != X86_OP_REG || operands[0].reg != target)
			continue;
		if (decoded->id == X86_INS_MOV)
			is_label = source.type == X86_OP_MEM && indexes_labels(file, body, at, source.mem);
		else
			is_label = has_offset && (decoded->id == X86_INS_ADD ||
						  (decoded->id == X86_INS_LEA && source.mem.index != X86_REG_INVALID));
	}
	return is_label;
}

static bool x86_jump_is_local(struct binary *file, const struct body *body, const struct instruction *jump)
{
	const cs_insn *decoded = code_decode_x86(file, jump->address);

	if (!decoded || decoded->id != X86_INS_JMP || jump->reference)
		return false;
	cs_x86_op operand = decoded->detail->x86.operands[0];

	if (decoded->bytes[0] == NOTRACK_PREFIX || code_frame_is_up(file, jump->address))
		return true;
	return operand.type == X86_OP_REG ? holds_label(file, body, jump, operand.reg)
					  : indexes_labels(file, body, jump, operand.mem);
}

/* arm64 compilers add a table's entry to the address of a label. */
static bool arm64_jump_is_local(const struct body *body, const struct instruction *jump)
{
	for (const struct instruction *at = lookback_start(body, jump); at < jump; at++)
		if (takes_label(body, at))
			return true;
	return false;
}

bool body_jump_is_local(struct binary *file, const struct body *body, const struct instruction *jump)
{
	return file->machine == MACHINE_ARM64 ? arm64_jump_is_local(body, jump) : x86_jump_is_local(file, body, jump);
}
