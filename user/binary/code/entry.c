/* Other instructions than a function's first at which a probe sees each call once, with the same arguments. */
#include "arch/registers.h"
#include "binary/code/body.h"
#include "binary/code/code.h"
#include "binary/code/inflow.h"

#define MAX_STACK_CHECK_INSTRUCTIONS 12
#define MAX_PASSED_INSTRUCTIONS 16
#define MAX_UNTIMED_INSTRUCTIONS 32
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

uint64_t code_go_entry(struct binary *file, uint64_t entry)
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
static bool is_harmless(struct binary *file, const cs_insn *decoded)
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
		    !binary_segment_at(file, decoded->address + decoded->size + operand->mem.disp))
			return false;
	}
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (known[i] == decoded->id)
			return true;
	return false;
}

/* N of `sub $N,%rsp`, or 0. */
static uint32_t stack_reserved(const struct binary *file, const cs_insn *decoded)
{
	const cs_x86_op *operands = decoded->detail->x86.operands;

	if (decoded->id != X86_INS_SUB || operands[0].type != X86_OP_REG || operands[1].type != X86_OP_IMM ||
	    operands[0].reg != (file->machine == MACHINE_I386 ? X86_REG_ESP : X86_REG_RSP))
		return 0;
	return operands[1].imm > 0 && operands[1].imm <= MAX_STACK_GROWTH ? operands[1].imm : 0;
}

/* Finds the first emulated instruction before `limit`, and leaves `move` alone if there is none. */
static void move_forward(struct binary *file, uint64_t limit, uint64_t needed_registers, struct cheaper_entry *move)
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

struct cheaper_entry code_cheaper_entry(struct binary *file, uint64_t entry, uint64_t needed_registers)
{
	struct cheaper_entry move = { .address = entry };
	struct arena scratch = { 0 };
	struct body body;

	if (body_at(file, entry, &scratch, &body) && body.start == entry) {
		struct inflow inflow = code_inflow(file, &body, &scratch);

		move.entry_is_loop_target = inflow.entry_is_target;
		if (file->machine != MACHINE_ARM64)
			move_forward(file, inflow.first_target, needed_registers, &move);
		if (move.address != entry && code_is_entered_from_nearby(file, entry, move.address, &scratch))
			move = (struct cheaper_entry){ .address = entry,
						       .entry_is_loop_target = inflow.entry_is_target };
	}
	arena_free(&scratch);
	return move;
}

bool code_is_single_stepped(struct binary *file, uint64_t address)
{
	struct instruction instruction;

	/* arm64 simulates only what depends on the program counter. */
	if (file->machine == MACHINE_ARM64)
		return !code_decode(file, address, &instruction) ||
		       (instruction.flow == FLOW_NEXT && !instruction.reference);
	const cs_insn *decoded = code_decode_x86(file, address);

	return !decoded || !is_emulated(decoded);
}

/* Its own time is nanoseconds, unless it faults. The string instructions and those that enter the kernel are not. */
static bool is_quick(const cs_insn *decoded)
{
	bool repeats =
		decoded->detail->x86.prefix[0] == X86_PREFIX_REP || decoded->detail->x86.prefix[0] == X86_PREFIX_REPNE;

	return !repeats && decoded->id != X86_INS_SYSCALL && decoded->id != X86_INS_SYSENTER &&
	       decoded->id != X86_INS_INT && decoded->id != X86_INS_CPUID && decoded->id != X86_INS_RDRAND &&
	       decoded->id != X86_INS_RDSEED;
}

/* A probe in a loop would restart the clock at every turn. */
static uint64_t first_direct_target(const struct body *body)
{
	uint64_t first = body->end;

	vec_each(instruction, &body->instructions)
		if (instruction->target > body->start && instruction->target < first)
			first = instruction->target;
	return first;
}

static struct step_end find_step_end(struct binary *file, const struct body *body, uint64_t limit)
{
	struct step_end end = { 0 };

	for (size_t i = 0; i < body->instructions.count && i <= MAX_UNTIMED_INSTRUCTIONS; i++) {
		const struct instruction *at = &body->instructions.items[i];
		const cs_insn *decoded = code_decode_x86(file, at->address);

		if (at->address >= limit || !decoded)
			break;
		end.address = at->address;
		end.is_return = at->flow == FLOW_RETURN;
		if (end.is_return || is_emulated(decoded))
			return end;
		uint32_t reserved = stack_reserved(file, decoded);

		if (at->flow != FLOW_NEXT || !is_quick(decoded) ||
		    (!reserved && code_x86_written(file, decoded) & 1ULL << X86_SP))
			break;
		end.stack_growth += reserved;
	}
	return (struct step_end){ 0 };
}

struct step_end code_step_end(struct binary *file, uint64_t entry)
{
	struct step_end end = { 0 };
	struct arena scratch = { 0 };
	struct body body;

	if (file->machine != MACHINE_ARM64 && body_at(file, entry, &scratch, &body) && body.start == entry &&
	    body.is_sound)
		end = find_step_end(file, &body, first_direct_target(&body));
	arena_free(&scratch);
	return end;
}
