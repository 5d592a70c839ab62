/* Other instructions than a function's first at which a probe sees each call once, with the same arguments. */
#include <string.h>
#include <sys/param.h>

#include "elf/code.h"
#include "elf/code_body.h"
#include "elf/code_ranges.h"
#include "elf/registers.h"
#include "elf/symbols.h"

#define MAX_STACK_CHECK_INSTRUCTIONS 12
#define MAX_PASSED_INSTRUCTIONS 16
#define NEIGHBOURHOOD 4096UL
#define SHORT_JUMP_REACH 130UL
#define MAX_STACK_GROWTH (1 << 20)

/* Go's call of morestack spills the argument registers, calls, reloads them, and jumps back to the entry. */
static bool restarts_function(const struct body *body, uint64_t address)
{
	const struct instruction *at = body_instruction_at(body, address);
	unsigned calls = 0;

	for (; at && at < body->instructions.items + body->instructions.count; at++) {
		if (at->flow != FLOW_NEXT && at->flow != FLOW_CALL)
			return at->flow == FLOW_JUMP && at->target == body->start && calls == 1;
		calls += at->flow == FLOW_CALL;
	}
	return false;
}

uint64_t code_go_entry(struct elf_file *file, uint64_t entry)
{
	struct arena scratch = { 0 };
	struct body body;
	uint64_t past_check = entry;

	if (!body_at(file, entry, &scratch, &body))
		return entry;
	/* A huge frame has two branches: the first tests whether the subtraction wrapped. */
	for (size_t i = 0; body.start == entry && i < body.instructions.count && i < MAX_STACK_CHECK_INSTRUCTIONS;
	     i++) {
		const struct instruction *at = &body.instructions.items[i];

		if (at->flow == FLOW_BRANCH && restarts_function(&body, at->target))
			past_check = at->address + at->size;
		else if (at->flow != FLOW_NEXT)
			break;
	}
	arena_free(&scratch);
	return past_check;
}

/* As branch_setup_xol_ops() and push_setup_xol_ops() of Linux 6.1 have it. Longer nops came only in later kernels. */
static bool is_emulated(const cs_insn *decoded)
{
	const uint8_t *bytes = decoded->bytes;

	if (decoded->size == 2 && bytes[0] == 0x41)
		return (bytes[1] & 0xf8) == 0x50;
	return (bytes[0] & 0xf8) == 0x50 || bytes[0] == 0x90 || bytes[0] == 0xe8 || bytes[0] == 0xe9 ||
	       bytes[0] == 0xeb || (bytes[0] & 0xf0) == 0x70 || (bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80);
}

/* It cannot fault, and changes only registers. A load from the file's own image cannot fault. */
static bool is_harmless(struct elf_file *file, const cs_insn *decoded)
{
	static const uint16_t known[] = {
		X86_INS_MOV,   X86_INS_MOVABS, X86_INS_MOVZX,  X86_INS_MOVSX,	X86_INS_MOVSXD,
		X86_INS_ADD,   X86_INS_SUB,    X86_INS_AND,    X86_INS_OR,	X86_INS_XOR,
		X86_INS_NOT,   X86_INS_NEG,    X86_INS_INC,    X86_INS_DEC,	X86_INS_SHL,
		X86_INS_SHR,   X86_INS_SAR,    X86_INS_CMP,    X86_INS_TEST,	X86_INS_PXOR,
		X86_INS_XORPS, X86_INS_MOVAPS, X86_INS_MOVAPD, X86_INS_ENDBR32, X86_INS_ENDBR64,
	};
	const cs_x86 *x86 = &decoded->detail->x86;
	bool only_reads = decoded->id == X86_INS_CMP || decoded->id == X86_INS_TEST;

	if (decoded->id == X86_INS_LEA || decoded->id == X86_INS_NOP)
		return true;
	for (unsigned i = 0; i < x86->op_count; i++) {
		const cs_x86_op *operand = &x86->operands[i];

		if (operand->type != X86_OP_MEM)
			continue;
		if ((i == 0 && !only_reads) || operand->size > 8 || operand->mem.base != X86_REG_RIP ||
		    operand->mem.segment != X86_REG_INVALID ||
		    !elf_segment_at(file, decoded->address + decoded->size + operand->mem.disp))
			return false;
	}
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (known[i] == decoded->id)
			return true;
	return false;
}

/* N of `sub $N,%rsp`, or 0. */
static uint32_t stack_reserved(const struct elf_file *file, const cs_insn *decoded)
{
	const cs_x86_op *operands = decoded->detail->x86.operands;

	if (decoded->id != X86_INS_SUB || operands[0].type != X86_OP_REG || operands[1].type != X86_OP_IMM ||
	    operands[0].reg != (file->machine == MACHINE_I386 ? X86_REG_ESP : X86_REG_RSP))
		return 0;
	return operands[1].imm > 0 && operands[1].imm <= MAX_STACK_GROWTH ? operands[1].imm : 0;
}

/* Finds the first emulated instruction before `limit`, and leaves `move` alone if there is none. */
static void move_forward(struct elf_file *file, uint64_t limit, uint64_t needed_registers, struct cheaper_entry *move)
{
	struct cheaper_entry moved = *move;

	for (unsigned i = 0; i <= MAX_PASSED_INSTRUCTIONS && moved.address < limit; i++) {
		const cs_insn *decoded = code_decode_x86(file, moved.address);

		if (decoded && is_emulated(decoded)) {
			*move = moved;
			return;
		}
		if (!decoded || !is_harmless(file, decoded))
			return;
		uint32_t reserved = stack_reserved(file, decoded);
		uint64_t written = reserved ? 0 : code_x86_written(file, decoded);

		if (written & (needed_registers | 1ULL << X86_SP))
			return;
		moved.frame_pointer_changed |= (written & 1ULL << X86_BP) != 0;
		moved.stack_growth += reserved;
		moved.address += decoded->size;
	}
}

/* The ways into the start of a function other than through its entry. */
struct inflow {
	struct elf_file *file;
	uint64_t entry;
	uint64_t first_target; /* the lowest address after the entry that something may jump to */
	bool entry_is_target;
};

static void note_target(struct inflow *inflow, uint64_t target)
{
	if (target > inflow->entry && target < inflow->first_target)
		inflow->first_target = target;
}

/* An indirect jump could go to any instruction, unless it is a tail call through the GOT. */
static void note_inflow(struct inflow *inflow, const struct body *body)
{
	if (!body->is_sound)
		note_target(inflow, inflow->entry + 1);
	vec_each(instruction, &body->instructions) {
		note_target(inflow, instruction->target);
		note_target(inflow, instruction->reference);
		inflow->entry_is_target |= instruction->flow != FLOW_CALL && instruction->target == inflow->entry;
		if (instruction->flow == FLOW_INDIRECT_JUMP && !instruction->reference)
			note_target(inflow, inflow->entry + 1);
	}
}

/* Without symbols a cold part looks like any other function, so all unnamed code that the body jumps to is read. */
static void note_cold_parts(struct inflow *inflow, const struct body *body, struct arena *scratch)
{
	struct body part = { 0 };

	vec_each(instruction, &body->instructions) {
		if ((instruction->flow != FLOW_JUMP && instruction->flow != FLOW_BRANCH) ||
		    body_holds(body, instruction->target) || body_holds(&part, instruction->target))
			continue;
		const struct symbol *symbol = elf_function_at(inflow->file, instruction->target);

		if (symbol ? !strstr(symbol->name, ".cold") : code_in_plt(inflow->file, instruction->target))
			continue;
		if (body_at(inflow->file, instruction->target, scratch, &part))
			note_inflow(inflow, &part);
		else
			note_target(inflow, inflow->entry + 1);
	}
}

/* Where the bytes at `code` would jump to, if they were a jump; else 0. Six bytes can be read. */
static uint64_t apparent_target(const uint8_t *code, uint64_t address)
{
	unsigned opcode_size = code[0] == 0xe9 ? 1 : code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? 2 : 0;
	int32_t distance;

	if (code[0] == 0xeb || (code[0] & 0xf0) == 0x70)
		return address + 2 + (int8_t)code[1];
	memcpy(&distance, code + opcode_size, sizeof(distance));
	return opcode_size ? address + opcode_size + sizeof(distance) + distance : 0;
}

/* A search of the code around a function, for jumps past its entry and up to `moved`. */
struct neighbourhood {
	struct elf_file *file;
	uint64_t entry, moved, start;
	const uint8_t *code;
	size_t size; /* six bytes can be read at each offset below this */
	struct arena *scratch;
	struct body body;
};

/* Only a neighbour with bytes that look like such a jump is decoded. */
static bool jumps_in(struct neighbourhood *near, size_t offset)
{
	uint64_t address = near->start + offset, target = apparent_target(near->code + offset, address);

	if (target <= near->entry || target > near->moved ||
	    (!body_holds(&near->body, address) && !body_at(near->file, address, near->scratch, &near->body)))
		return false;
	const struct instruction *jump = body_instruction_at(&near->body, address);

	return !jump || jump->target == target;
}

static bool long_jump_leads_in(struct neighbourhood *near, uint8_t opcode)
{
	const uint8_t *end = near->code + near->size;

	for (const uint8_t *at = near->code; (at = memchr(at, opcode, end - at)); at++)
		if (jumps_in(near, at - near->code))
			return true;
	return false;
}

/* Assembly enters a function of the same source file past its entry, as glibc's mempcpy does with memmove. */
static bool is_entered_from_nearby(struct elf_file *file, uint64_t entry, uint64_t moved, struct arena *scratch)
{
	uint64_t before = MIN(entry - elf_segment_at(file, entry)->p_vaddr, NEIGHBOURHOOD);
	struct neighbourhood near = { file, entry, moved, entry - before, .scratch = scratch };
	const struct symbol *symbol = elf_function_at(file, moved);

	near.code = elf_bytes_at(file, near.start, &near.size);
	if (!near.code || (symbol && symbol->address != entry))
		return true;
	near.size = MIN(near.size - MIN(near.size, 5), 2 * NEIGHBOURHOOD);
	size_t short_end = MIN(moved - near.start + SHORT_JUMP_REACH, near.size);

	for (size_t offset = before - MIN(before, SHORT_JUMP_REACH); offset < short_end; offset++)
		if (jumps_in(&near, offset))
			return true;
	return long_jump_leads_in(&near, 0xe9) || long_jump_leads_in(&near, 0x0f);
}

struct cheaper_entry code_cheaper_entry(struct elf_file *file, uint64_t entry, uint64_t needed_registers)
{
	struct cheaper_entry move = { .address = entry };
	struct arena scratch = { 0 };
	struct body body;

	if (body_at(file, entry, &scratch, &body) && body.start == entry) {
		struct inflow inflow = { .file = file, .entry = entry, .first_target = body.end };

		note_inflow(&inflow, &body);
		note_cold_parts(&inflow, &body, &scratch);
		move.entry_is_loop_target = inflow.entry_is_target;
		if (file->machine != MACHINE_ARM64)
			move_forward(file, inflow.first_target, needed_registers, &move);
		if (move.address != entry && is_entered_from_nearby(file, entry, move.address, &scratch))
			move = (struct cheaper_entry){ .address = entry,
						       .entry_is_loop_target = inflow.entry_is_target };
	}
	arena_free(&scratch);
	return move;
}
