#include "arch/x86/stack_steps.h"

#include <stdlib.h>

#include "arch/x86/decode.h"
#include "base/memory.h"

#define INT3 0xcc
#define SYSCALL_VECTOR 0x80

struct step_decoder {
	const struct code_reader *code;
	csh handle;
	cs_insn *decoded; /* NULL if capstone could not be opened */
};

struct step_decoder *x86_open_step_decoder(const struct code_reader *code)
{
	struct step_decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->code = code;
	if (cs_open(CS_ARCH_X86, code->arch->word_size == 4 ? CS_MODE_32 : CS_MODE_64, &decoder->handle) == CS_ERR_OK) {
		cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->decoded = cs_malloc(decoder->handle);
	}
	return decoder;
}

void x86_close_step_decoder(struct step_decoder *decoder)
{
	if (decoder->decoded) {
		cs_free(decoder->decoded, 1);
		cs_close(&decoder->handle);
	}
	free(decoder);
}

static bool is_sp(unsigned name)
{
	return name == X86_REG_RSP || name == X86_REG_ESP;
}

static int8_t followed_as(unsigned name)
{
	switch (name) {
	case X86_REG_RBP:
	case X86_REG_EBP:
	case X86_REG_BP:
	case X86_REG_BPL:
		return PK_FOLLOWED_FP;
	case X86_REG_RBX:
	case X86_REG_EBX:
	case X86_REG_BX:
	case X86_REG_BL:
	case X86_REG_BH:
		return PK_FOLLOWED_SPARE;
	default:
		return NOT_FOLLOWED;
	}
}

/* The register that the operand is the whole of. */
static unsigned whole_register(const cs_x86_op *operand, int word)
{
	return operand->type == X86_OP_REG && operand->size == word ? operand->reg : X86_REG_INVALID;
}

/* The register that a memory operand is at a fixed distance from. */
static unsigned sole_base(const cs_x86_op *operand)
{
	return operand->type == X86_OP_MEM && operand->mem.index == X86_REG_INVALID ? operand->mem.base
										    : X86_REG_INVALID;
}

/* `to` gets the value of `from`, plus the offset. */
static void note_copy(struct stack_step *step, unsigned to, unsigned from, int64_t offset)
{
	if (is_sp(to) && is_sp(from)) {
		step->sp_change = SP_MOVES;
		step->growth = (int32_t)-offset;
	} else if (is_sp(to) && followed_as(from) == PK_FOLLOWED_FP) {
		step->sp_change = SP_FROM_FP;
		step->fp_offset = (int32_t)offset;
	} else if (followed_as(to) == PK_FOLLOWED_FP && is_sp(from)) {
		step->fp_change = FP_FROM_SP;
		step->fp_offset = (int32_t)offset;
	}
}

static void note_move(struct stack_step *step, const cs_x86_op *to, const cs_x86_op *from, int word)
{
	note_copy(step, whole_register(to, word), whole_register(from, word), 0);
	if (is_sp(sole_base(to))) {
		step->stored = followed_as(whole_register(from, word));
		step->slot = (int32_t)to->mem.disp;
	} else if (is_sp(sole_base(from))) {
		step->loaded = followed_as(whole_register(to, word));
		step->slot = (int32_t)from->mem.disp;
	}
}

static void note_growth(struct stack_step *step, int64_t growth)
{
	step->sp_change = SP_MOVES;
	step->growth = (int32_t)growth;
}

/* Any instruction that writes the stack pointer has lost it, unless this finds otherwise. */
static void note_known_forms(struct stack_step *step, const cs_insn *decoded, int word)
{
	const cs_x86_op *first = &decoded->detail->x86.operands[0], *second = first + 1;

	switch (decoded->id) {
	case X86_INS_PUSH:
		step->stored = followed_as(whole_register(first, word));
		__attribute__((fallthrough));
	case X86_INS_PUSHFD:
	case X86_INS_PUSHFQ:
		note_growth(step, word);
		break;
	case X86_INS_POP:
		if (is_sp(whole_register(first, word)))
			break;
		step->loaded = followed_as(whole_register(first, word));
		__attribute__((fallthrough));
	case X86_INS_POPFD:
	case X86_INS_POPFQ:
		note_growth(step, -word);
		break;
	case X86_INS_LEAVE:
		note_growth(step, -word);
		step->sp_change = SP_FROM_FP;
		step->loaded = PK_FOLLOWED_FP;
		break;
	case X86_INS_ADD:
	case X86_INS_SUB:
		if (is_sp(whole_register(first, word)) && second->type == X86_OP_IMM)
			note_growth(step, decoded->id == X86_INS_SUB ? second->imm : -second->imm);
		break;
	case X86_INS_LEA:
		note_copy(step, whole_register(first, word), sole_base(second), second->mem.disp);
		if (sole_base(second) == X86_REG_RIP)
			step->target = step->address + step->size + second->mem.disp;
		break;
	case X86_INS_MOV:
		note_move(step, first, second, word);
		break;
	case X86_INS_XOR:
		if (first->type == X86_OP_REG && second->type == X86_OP_REG && first->reg == second->reg &&
		    followed_as(first->reg) == PK_FOLLOWED_FP)
			step->fp_change = FP_ZEROED;
		break;
	case X86_INS_CALL:
		/* i386 code calls its own next instruction, to learn its address. */
		note_growth(step, step->target == step->address + step->size ? word : 0);
		if (step->growth) {
			step->flow = FLOW_NEXT;
			step->target = 0;
		}
		break;
	case X86_INS_RET:
	case X86_INS_SYSENTER:
		note_growth(step, 0);
		break;
	default:
		break;
	}
}

static void note_written(const struct step_decoder *decoder, struct stack_step *step)
{
	cs_regs read, written;
	uint8_t read_count, written_count = 0;

	cs_regs_access(decoder->handle, decoder->decoded, read, &read_count, written, &written_count);
	for (unsigned i = 0; i < written_count; i++) {
		if (is_sp(written[i]))
			step->sp_change = SP_IS_LOST;
		else if (followed_as(written[i]) != NOT_FOLLOWED)
			step->written |= 1 << followed_as(written[i]);
	}
}

void x86_decode_step(struct step_decoder *decoder, uint64_t address, struct stack_step *step)
{
	const struct code_reader *code = decoder->code;
	const cs_insn *decoded = decoder->decoded;
	struct instruction rare;
	size_t size;
	const uint8_t *bytes = code->bytes_at(code->file, address, &size);

	*step = (struct stack_step){ address, .stored = NOT_FOLLOWED, .loaded = NOT_FOLLOWED, .size = 1,
				     .flow = FLOW_TRAP };
	if (x86_decode_rare(code, address, &rare)) {
		step->size = rare.size;
		step->flow = rare.flow;
		return;
	}
	if (!bytes || !decoded || !cs_disasm_iter(decoder->handle, &bytes, &size, &address, decoder->decoded))
		return;
	const cs_x86 *x86 = &decoded->detail->x86;
	bool is_direct = x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM;

	step->size = (uint8_t)decoded->size;
	step->flow = x86_flow_of(decoded, is_direct);
	step->is_padding = decoded->id == X86_INS_NOP || decoded->bytes[0] == INT3;
	step->is_syscall = decoded->id == X86_INS_SYSCALL ||
			   (decoded->id == X86_INS_INT && (uint8_t)x86->operands[0].imm == SYSCALL_VECTOR);
	if (is_direct && step->flow >= FLOW_CALL && step->flow <= FLOW_JUMP)
		step->target = (uint64_t)x86->operands[0].imm;
	note_written(decoder, step);
	note_known_forms(step, decoded, code->arch->word_size);
}
