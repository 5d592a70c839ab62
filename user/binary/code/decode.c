#include "binary/code/body.h"

#include <string.h>

#include "arch/registers.h"

#define MAX_X86_INSTRUCTION_SIZE 15

/*
 * capstone's tables for all its architectures would take a third of a trace's memory, just to be relocated. It is
 * linked statically, and these stand in for the parts that we never open, so the linker leaves those out.
 */
#define LEAVE_OUT(architecture)                                                                                        \
	cs_err architecture##_global_init(void) __attribute__((alias("refuse_architecture")));                         \
	cs_err architecture##_option(void) __attribute__((alias("refuse_architecture")))

static cs_err refuse_architecture(void)
{
	return CS_ERR_ARCH;
}

LEAVE_OUT(AArch64);
LEAVE_OUT(ARM);
LEAVE_OUT(EVM);
LEAVE_OUT(M680X);
LEAVE_OUT(M68K);
LEAVE_OUT(Mips);
LEAVE_OUT(PPC);
LEAVE_OUT(Sparc);
LEAVE_OUT(SystemZ);
LEAVE_OUT(TMS320C64x);
LEAVE_OUT(XCore);

struct decoder {
	csh handle;
	cs_insn *instruction;
};

/* Opening capstone costs more than decoding most functions, so each mode's handle is kept. */
static struct decoder *decoder_for(enum machine machine)
{
	static struct decoder decoders[2];
	struct decoder *decoder = &decoders[machine == MACHINE_I386];

	if (!decoder->instruction &&
	    cs_open(CS_ARCH_X86, machine == MACHINE_I386 ? CS_MODE_32 : CS_MODE_64, &decoder->handle) == CS_ERR_OK) {
		cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->instruction = cs_malloc(decoder->handle);
	}
	return decoder;
}

const cs_insn *code_decode_x86(struct binary *file, uint64_t address)
{
	struct decoder *decoder = decoder_for(file->machine);
	size_t size;
	const uint8_t *bytes = binary_bytes_at(file, address, &size);

	if (!bytes || !decoder->instruction ||
	    !cs_disasm_iter(decoder->handle, &bytes, &size, &address, decoder->instruction))
		return NULL;
	return decoder->instruction;
}

static uint64_t register_bit(unsigned name)
{
	static const struct {
		uint8_t word;
		uint16_t names[5];
	} named[] = {
		{ X86_AX, { X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH } },
		{ X86_BX, { X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH } },
		{ X86_CX, { X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH } },
		{ X86_DX, { X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH } },
		{ X86_SI, { X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL } },
		{ X86_DI, { X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL } },
		{ X86_BP, { X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL } },
		{ X86_SP, { X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL } },
	};
	static const uint8_t numbered[] = { X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15 };
	static const unsigned widths[] = { X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B };

	if (name == X86_REG_EFLAGS || (name >= X86_REG_XMM0 && name <= X86_REG_XMM31))
		return 0;
	for (size_t i = 0; i < COUNT_OF(named); i++)
		for (size_t j = 0; j < COUNT_OF(named[i].names); j++)
			if (named[i].names[j] == name)
				return 1ULL << named[i].word;
	for (size_t i = 0; i < COUNT_OF(widths); i++)
		if (name - widths[i] < COUNT_OF(numbered))
			return 1ULL << numbered[name - widths[i]];
	return UINT64_MAX;
}

uint64_t code_x86_written(struct binary *file, const cs_insn *instruction)
{
	cs_regs read, written;
	uint8_t read_count, written_count;
	uint64_t mask = 0;

	if (cs_regs_access(decoder_for(file->machine)->handle, instruction, read, &read_count, written, &written_count))
		return UINT64_MAX;
	for (unsigned i = 0; i < written_count; i++)
		mask |= register_bit(written[i]);
	return mask;
}

/* The ModRM byte with the SIB byte and the displacement that it asks for. */
static unsigned operand_size(const uint8_t *modrm)
{
	unsigned mode = modrm[0] >> 6, has_sib = mode != 3 && (modrm[0] & 7) == 4;
	bool has_no_base = mode == 0 && (modrm[has_sib] & 7) == 5;

	return 1 + has_sib + (mode == 1) + (mode == 2 || has_no_base ? 4 : 0);
}

/* capstone 4 does not know many AVX-512 instructions, but every VEX and EVEX one has the same simple layout. */
static unsigned vector_size(const uint8_t *bytes, enum machine machine)
{
	unsigned prefix = bytes[0] == 0xc5 ? 2 : bytes[0] == 0xc4 ? 3 : bytes[0] == 0x62 ? 4 : 0;

	if (!prefix || (machine == MACHINE_I386 && bytes[1] < 0xc0))
		return 0;
	unsigned map = prefix == 2 ? 1 : bytes[1] & 7, opcode = bytes[prefix];
	bool has_immediate = map == 3 || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
						       (opcode >= 0xc4 && opcode <= 0xc6)));

	if (map == 1 && opcode == 0x77)
		return prefix + 1;
	return prefix + 1 + operand_size(bytes + prefix + 1) + has_immediate;
}

static bool decode_beyond_capstone(const uint8_t *bytes, enum machine machine, struct instruction *instruction)
{
	const uint8_t *opcode = bytes + (bytes[0] == 0x67 || bytes[0] == 0xf3);

	opcode += machine == MACHINE_X86_64 && (opcode[0] & 0xf0) == 0x40;
	bool is_ud1 = opcode[0] == 0x0f && opcode[1] == 0xb9;
	bool is_shadow_stack = bytes[0] == 0xf3 && opcode[0] == 0x0f && (opcode[1] == 0x1e || opcode[1] == 0xae);

	instruction->flow = is_ud1 ? FLOW_TRAP : FLOW_NEXT;
	if (bytes[0] == 0x0f && bytes[1] == 0x01 && (bytes[2] & 0xfe) == 0xee) { /* rdpkru and wrpkru */
		instruction->size = 3;
		return true;
	}
	instruction->size =
		is_ud1 || is_shadow_stack ? opcode - bytes + 2 + operand_size(opcode + 2) : vector_size(bytes, machine);
	return instruction->size > 0;
}

static bool is_in_group(const cs_insn *decoded, uint8_t group)
{
	return memchr(decoded->detail->groups, group, decoded->detail->groups_count) != NULL;
}

static enum flow x86_flow(const cs_insn *decoded, bool is_direct)
{
	switch (decoded->id) {
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_CALL:
	case X86_INS_LCALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
	case X86_INS_LJMP:
	case X86_INS_RETF:
	case X86_INS_RETFQ:
		return FLOW_INDIRECT_JUMP;
	case X86_INS_UD2:
	case X86_INS_HLT:
	case X86_INS_INT3:
		return FLOW_TRAP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return FLOW_BRANCH;
	default:
		return is_in_group(decoded, X86_GRP_JUMP) ? FLOW_BRANCH : FLOW_NEXT;
	}
}

static bool decode_x86(struct binary *file, struct instruction *instruction)
{
	const cs_insn *decoded = code_decode_x86(file, instruction->address);

	if (!decoded)
		return false;
	const cs_x86 *x86 = &decoded->detail->x86;
	bool is_direct = x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM;

	instruction->size = decoded->size;
	instruction->flow = x86_flow(decoded, is_direct);
	instruction->is_padding = decoded->id == X86_INS_NOP;
	if (is_direct && instruction->flow >= FLOW_CALL && instruction->flow <= FLOW_JUMP)
		instruction->target = x86->operands[0].imm;
	for (unsigned i = 0; i < x86->op_count; i++) {
		if (x86->operands[i].type != X86_OP_MEM || x86->operands[i].mem.base != X86_REG_RIP)
			continue;
		instruction->reference = decoded->address + decoded->size + x86->operands[i].mem.disp;
		instruction->reads_reference = decoded->id != X86_INS_LEA;
	}
	return true;
}

static uint64_t arm64_relative(uint64_t address, uint32_t word, unsigned first_bit, unsigned bits)
{
	return address + (int64_t)((int32_t)(word << (32 - first_bit - bits)) >> (32 - bits)) * 4;
}

/* Every arm64 instruction is one word, and masks also know the authenticated branches that capstone 4 does not. */
static void decode_arm64(uint32_t word, struct instruction *instruction)
{
	static const struct {
		uint32_t mask, value;
		enum flow flow;
		uint8_t first_bit, bits;
	} forms[] = {
		{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26 },	      /* b */
		{ 0xfc000000, 0x94000000, FLOW_CALL, 0, 26 },	      /* bl */
		{ 0xff000000, 0x54000000, FLOW_BRANCH, 5, 19 },	      /* b.cond */
		{ 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19 },	      /* cbz, cbnz */
		{ 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14 },	      /* tbz, tbnz */
		{ 0xfeff0000, 0xd61f0000, FLOW_INDIRECT_JUMP, 0, 0 }, /* br */
		{ 0xfeff0000, 0xd63f0000, FLOW_CALL, 0, 0 },	      /* blr */
		{ 0xffff0000, 0xd65f0000, FLOW_RETURN, 0, 0 },	      /* ret */
		{ 0xffe0001f, 0xd4200000, FLOW_TRAP, 0, 0 },	      /* brk */
		{ 0xffff0000, 0x00000000, FLOW_TRAP, 0, 0 },	      /* udf */
	};

	instruction->size = 4;
	instruction->is_padding = word == 0xd503201f;
	instruction->reads_reference = (word & 0x3b000000) == 0x18000000; /* ldr of a literal */
	if (instruction->reads_reference || (word & 0x9f000000) == 0x10000000 /* adr */)
		instruction->reference = arm64_relative(instruction->address, word, 5, 19);
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		if ((word & forms[i].mask) != forms[i].value)
			continue;
		instruction->flow = forms[i].flow;
		if (forms[i].bits)
			instruction->target =
				arm64_relative(instruction->address, word, forms[i].first_bit, forms[i].bits);
	}
}

bool code_decode(struct binary *file, uint64_t address, struct instruction *instruction)
{
	uint8_t bytes[MAX_X86_INSTRUCTION_SIZE] = { 0 };
	size_t available;
	const uint8_t *code = binary_bytes_at(file, address, &available);
	uint32_t word;

	*instruction = (struct instruction){ .address = address };
	if (!code)
		return false;
	memcpy(bytes, code, available < sizeof(bytes) ? available : sizeof(bytes));
	if (file->machine == MACHINE_ARM64) {
		memcpy(&word, bytes, sizeof(word));
		decode_arm64(word, instruction);
		return address % 4 == 0 && available >= 4;
	}
	return (decode_beyond_capstone(bytes, file->machine, instruction) || decode_x86(file, instruction)) &&
	       instruction->size <= available;
}
