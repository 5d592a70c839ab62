/*
 * A breakpoint inside an instruction, or in data among the code, corrupts the target. So a body is decoded from its
 * known start to its known end, and that reading is trusted only if everything in the body agrees with it.
 */
#include "elf/code_body.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "elf/code.h"
#include "elf/code_ranges.h"
#include "elf/symbols.h"

#define MAX_BODY_SIZE (4 << 20)
/* How far before an indirect jump the instructions that read its table are looked for. */
#define TABLE_LOOKBACK 6
#define NOTRACK_PREFIX 0x3e

bool body_holds(const struct body *body, uint64_t address)
{
	return address >= body->start && address < body->end;
}

const struct instruction *body_instruction_at(const struct body *body, uint64_t address)
{
	size_t low = 0, high = body->instructions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct instruction *instruction = &body->instructions.items[middle];

		if (address < instruction->address)
			high = middle;
		else if (address >= instruction->address + instruction->size)
			low = middle + 1;
		else
			return instruction;
	}
	return NULL;
}

static bool agrees_with_itself(const struct elf_file *file, const struct body *body)
{
	bool has_indirect_jump = false, takes_inner_address = false;

	vec_each(instruction, &body->instructions) {
		const struct instruction *target = body_instruction_at(body, instruction->target);
		const struct instruction *referred = body_instruction_at(body, instruction->reference);

		if (target && target->address != instruction->target)
			return false;
		has_indirect_jump |= instruction->flow == FLOW_INDIRECT_JUMP;
		if (!referred || instruction->reference == body->start)
			continue;
		/* An arm64 literal cannot shift the instructions around it, only pass for one. */
		if (file->machine == MACHINE_ARM64) {
			if (instruction->reads_reference && referred->flow == FLOW_RETURN)
				return false;
			continue;
		}
		if (instruction->reads_reference || referred->address != instruction->reference)
			return false;
		takes_inner_address = true;
	}
	return has_indirect_jump || !takes_inner_address;
}

static bool find_bounds(struct elf_file *file, uint64_t address, struct body *body)
{
	const struct symbol *symbol = elf_function_at(file, address);
	const GElf_Phdr *segment = elf_segment_at(file, address);
	struct code_range range;

	if (!segment || !(segment->p_flags & PF_X))
		return false;
	if (symbol && address - symbol->address < symbol->size)
		*body = (struct body){ .start = symbol->address,
				       .end = symbol->address + symbol->size,
				       .name = symbol->name };
	else if (code_range_at(file, address, &range))
		*body = (struct body){ .start = range.start, .end = range.end };
	else
		return false;
	return body->end - body->start <= MAX_BODY_SIZE;
}

bool body_at(struct elf_file *file, uint64_t address, struct arena *arena, struct body *body)
{
	struct instruction instruction;

	if (!find_bounds(file, address, body))
		return false;
	uint64_t at = body->start;

	for (; at < body->end && code_decode(file, at, &instruction); at += instruction.size)
		vec_push(arena, &body->instructions, instruction);
	body->is_sound = at == body->end && agrees_with_itself(file, body);
	return true;
}

static bool frame_is_up(struct elf_file *file, uint64_t address)
{
	struct frame_slot slot = code_frame_at(file, address).return_address;

	return slot.place == FRAME_AT_FP ||
	       (slot.place == FRAME_AT_SP && (slot.offset > 0 || file->machine == MACHINE_ARM64));
}

bool body_is_cold_part(struct elf_file *file, const struct body *body)
{
	return body->name ? strstr(body->name, ".cold") != NULL : frame_is_up(file, body->start);
}

/* gcc writes a cold part's record right after its function's, and linkers put cold code before the rest. */
uint64_t body_possible_cold_part(struct elf_file *file, const struct body *body)
{
	struct code_range range, next;
	struct body part;

	if (!code_range_at(file, body->start, &range) || !code_range_after(file, &range, &next) ||
	    !find_bounds(file, next.start, &part) || body_is_cold_part(file, body))
		return 0;
	return body_is_cold_part(file, &part) || (!part.name && part.start < body->start) ? part.start : 0;
}

static bool table_leads_into(struct elf_file *file, const struct body *body, uint64_t table)
{
	size_t size = elf_word_size(file), available;
	const uint8_t *bytes = elf_bytes_at(file, table, &available);
	uint64_t first = 0;

	if (!bytes || available < size)
		return false;
	memcpy(&first, bytes, size);
	return first != body->start && body_holds(body, first);
}

static const struct instruction *lookback_start(const struct body *body, const struct instruction *jump)
{
	return jump - body->instructions.items > TABLE_LOOKBACK ? jump - TABLE_LOOKBACK : body->instructions.items;
}

/* Position-independent code loads a 32-bit distance from its table, and adds a base: no call through a pointer does. */
static bool adds_table_entry(struct elf_file *file, const struct body *body, const struct instruction *jump,
			     x86_reg target)
{
	bool is_sum = false, reads_table = false;

	for (const struct instruction *at = lookback_start(body, jump); at < jump; at++) {
		const cs_insn *decoded = code_decode_x86(file, at->address);

		if (at->flow != FLOW_NEXT)
			is_sum = reads_table = false;
		if (!decoded || decoded->detail->x86.op_count != 2)
			continue;
		const cs_x86_op *operands = decoded->detail->x86.operands;

		reads_table |= operands[1].type == X86_OP_MEM && operands[1].mem.scale == 4 && operands[1].size == 4;
		if (operands[0].type == X86_OP_REG && operands[0].reg == target)
			is_sum = decoded->id == X86_INS_ADD;
	}
	return is_sum && reads_table;
}

static bool x86_jump_is_local(struct elf_file *file, const struct body *body, const struct instruction *jump)
{
	const cs_insn *decoded = code_decode_x86(file, jump->address);

	if (!decoded || decoded->id != X86_INS_JMP || jump->reference)
		return false;
	cs_x86_op operand = decoded->detail->x86.operands[0];

	/* A tail call has to take the frame down first. */
	if (decoded->bytes[0] == NOTRACK_PREFIX || frame_is_up(file, jump->address))
		return true;
	if (operand.type == X86_OP_REG)
		return adds_table_entry(file, body, jump, operand.reg);
	if (operand.mem.index == X86_REG_INVALID)
		return false;
	if (operand.mem.base == X86_REG_INVALID)
		return table_leads_into(file, body, operand.mem.disp);
	return jump > body->instructions.items && jump[-1].reference &&
	       table_leads_into(file, body, jump[-1].reference);
}

/* arm64 compilers add a table's entry to the address of a label. */
static bool arm64_jump_is_local(const struct body *body, const struct instruction *jump)
{
	for (const struct instruction *at = lookback_start(body, jump); at < jump; at++)
		if (!at->reads_reference && at->reference != body->start && body_holds(body, at->reference))
			return true;
	return false;
}

bool body_jump_is_local(struct elf_file *file, const struct body *body, const struct instruction *jump)
{
	return file->machine == MACHINE_ARM64 ? arm64_jump_is_local(body, jump) : x86_jump_is_local(file, body, jump);
}

/* Whatever else the body holds, the processor gets to these by running on from its start. */
static bool follows_start(const struct body *body, const struct instruction *instruction)
{
	for (const struct instruction *at = body->instructions.items; at < instruction; at++)
		if (at->flow != FLOW_NEXT && at->flow != FLOW_BRANCH)
			return false;
	return true;
}

static int check_in_body(const struct elf_file *file, const struct body *body, uint64_t address)
{
	const struct instruction *instruction = body_instruction_at(body, address);

	if (!instruction || (!body->is_sound && !follows_start(body, instruction))) {
		error_set(STATUS_BAD_INPUT, "cannot prove that an instruction starts at 0x%" PRIx64 " in %s", address,
			  file->path);
		return fail_hint("its function holds data or unknown instructions; probe its entry, 0x%" PRIx64,
				 body->start);
	}
	if (instruction->address == address)
		return 0;
	uint64_t next = instruction->address + instruction->size;

	error_set(STATUS_BAD_INPUT, "0x%" PRIx64 " in %s is inside an instruction", address, file->path);
	return fail_hint("the nearest start at offsets +%" PRIu64 " (0x%" PRIx64 ") and +%" PRIu64 " (0x%" PRIx64
			 ") of %s",
			 instruction->address - body->start, instruction->address, next - body->start, next,
			 body->name ? body->name : "the function");
}

int code_check_instruction_start(struct elf_file *file, uint64_t address)
{
	const struct symbol *symbol = elf_function_at(file, address);
	struct arena scratch = { 0 };
	struct body body;

	if (symbol && symbol->address == address)
		return 0;
	if (!body_at(file, address, &scratch, &body))
		return fail_input_hint("no symbol or .eh_frame record covers it; install the file's debug symbols",
				       "cannot prove that an instruction starts at 0x%" PRIx64 " in %s", address,
				       file->path);
	int result = check_in_body(file, &body, address);

	arena_free(&scratch);
	return result;
}
