#include "arch/x86/decode.h"

#include <sys/param.h>

#include "arch/x86/registers.h"

#define MAX_INSTRUCTION_SIZE 15
#define MEMO_KEY_SIZE 4
#define MEMO_BITS 13

/*
 * capstone's tables for all its architectures would take a third of a trace's memory, just to be relocated. Where it is
 * linked statically, these stand in for the parts that we never open, so the linker leaves those out.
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
/* Since capstone 5. */
LEAVE_OUT(BPF);
LEAVE_OUT(MOS65XX);
LEAVE_OUT(RISCV);
LEAVE_OUT(SH);
LEAVE_OUT(TRICORE);
LEAVE_OUT(WASM);

struct decoder {
	csh handle;
	cs_insn *instruction;
};

/* Opening capstone costs more than decoding most functions, so each mode's handle is kept. */
static struct decoder *decoder_for(const struct arch *arch)
{
	static struct decoder decoders[2];
	struct decoder *decoder = &decoders[arch->word_size == 4];

	if (!decoder->instruction &&
	    cs_open(CS_ARCH_X86, arch->word_size == 4 ? CS_MODE_32 : CS_MODE_64, &decoder->handle) == CS_ERR_OK) {
		cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->instruction = cs_malloc(decoder->handle);
	}
	return decoder;
}

const cs_insn *x86_decode(const struct code_reader *code, uint64_t address)
{
	struct decoder *decoder = decoder_for(code->arch);
	size_t size;
	const uint8_t *bytes = code->bytes_at(code->file, address, &size);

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

uint64_t x86_written_registers(const struct code_reader *code, const cs_insn *instruction)
{
	cs_regs read, written;
	uint8_t read_count, written_count;
	uint64_t mask = 0;

	if (cs_regs_access(decoder_for(code->arch)->handle, instruction, read, &read_count, written, &written_count))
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
static unsigned vector_size(const uint8_t *bytes, const struct arch *arch)
{
	unsigned prefix = bytes[0] == 0xc5 ? 2 : bytes[0] == 0xc4 ? 3 : bytes[0] == 0x62 ? 4 : 0;

	if (!prefix || (arch->word_size == 4 && bytes[1] < 0xc0))
		return 0;
	unsigned map = prefix == 2 ? 1 : bytes[1] & 7, opcode = bytes[prefix];
	bool has_immediate = map == 3 || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
						       (opcode >= 0xc4 && opcode <= 0xc6)));

	if (map == 1 && opcode == 0x77)
		return prefix + 1;
	return prefix + 1 + operand_size(bytes + prefix + 1) + has_immediate;
}

static bool decode_beyond_capstone(const uint8_t *bytes, const struct arch *arch, struct instruction *instruction)
{
	const uint8_t *opcode = bytes + (bytes[0] == 0x67 || bytes[0] == 0xf3);

	opcode += arch->word_size == 8 && (opcode[0] & 0xf0) == 0x40;
	bool is_ud1 = opcode[0] == 0x0f && opcode[1] == 0xb9;
	bool is_shadow_stack = bytes[0] == 0xf3 && opcode[0] == 0x0f && (opcode[1] == 0x1e || opcode[1] == 0xae);

	instruction->flow = is_ud1 ? FLOW_TRAP : FLOW_NEXT;
	if (bytes[0] == 0x0f && bytes[1] == 0x01 && (bytes[2] & 0xfe) == 0xee) { /* rdpkru and wrpkru */
		instruction->size = 3;
		return true;
	}
	instruction->size =
		is_ud1 || is_shadow_stack ? opcode - bytes + 2 + operand_size(opcode + 2) : vector_size(bytes, arch);
	return instruction->size > 0;
}

bool x86_is_jump(const cs_insn *decoded)
{
	return memchr(decoded->detail->groups, X86_GRP_JUMP, decoded->detail->groups_count) != NULL;
}

enum flow x86_flow_of(const cs_insn *decoded, bool is_direct)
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
		return x86_is_jump(decoded) ? FLOW_BRANCH : FLOW_NEXT;
	}
}

/* capstone's own record of which operands are written is wrong for several common instructions. */
static bool stores(const cs_insn *decoded)
{
	static const uint16_t known[] = { X86_INS_MOV,	 X86_INS_MOVUPS, X86_INS_MOVAPS, X86_INS_MOVSD,
					  X86_INS_MOVSS, X86_INS_MOVQ,	 X86_INS_ADD,	 X86_INS_SUB,
					  X86_INS_INC,	 X86_INS_DEC,	 X86_INS_AND,	 X86_INS_OR,
					  X86_INS_XOR,	 X86_INS_XADD,	 X86_INS_XCHG,	 X86_INS_CMPXCHG };
	const cs_x86_op *first = decoded->detail->x86.operands;

	if (!decoded->detail->x86.op_count || first->type != X86_OP_MEM || first->mem.base == X86_REG_RSP ||
	    first->mem.base == X86_REG_ESP)
		return false;
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (decoded->id == known[i])
			return true;
	return false;
}

static bool decode_with_capstone(const struct code_reader *code, struct instruction *instruction)
{
	const cs_insn *decoded = x86_decode(code, instruction->address);

	if (!decoded)
		return false;
	const cs_x86 *x86 = &decoded->detail->x86;
	bool is_direct = x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM;

	instruction->size = decoded->size;
	instruction->flow = x86_flow_of(decoded, is_direct);
	instruction->is_padding = decoded->id == X86_INS_NOP;
	instruction->stores = stores(decoded);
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

/*
 * capstone is slow, as it prints every instruction, and compiled code repeats the same few. So those that only go on to
 * the next, and mean the same at any address, are remembered by their bytes.
 */
struct memo {
	uint8_t bytes[MAX_INSTRUCTION_SIZE];
	uint8_t size, word_size;
	bool stores;
};

static struct memo *memo_for(const uint8_t *bytes)
{
	static struct memo memos[1 << MEMO_BITS];
	uint32_t key;

	memcpy(&key, bytes, sizeof(key));
	return &memos[key * 0x9e3779b1U >> (32 - MEMO_BITS)];
}

static bool decode_with_memo(const struct code_reader *code, const uint8_t *bytes, struct instruction *instruction)
{
	struct memo *memo = memo_for(bytes);

	/* How capstone reads a prefix can depend on what follows, so a few bytes are always compared. */
	if (memo->word_size == code->arch->word_size &&
	    memcmp(memo->bytes, bytes, MAX(memo->size, MEMO_KEY_SIZE)) == 0) {
		instruction->size = memo->size;
		instruction->stores = memo->stores;
		return true;
	}
	if (!decode_with_capstone(code, instruction))
		return false;
	if (instruction->flow == FLOW_NEXT && !instruction->is_padding && !instruction->reference &&
	    !instruction->reads_reference) {
		*memo = (struct memo){ .size = instruction->size,
				       .word_size = code->arch->word_size,
				       .stores = instruction->stores };
		memcpy(memo->bytes, bytes, sizeof(memo->bytes));
	}
	return true;
}

/* Pads them with zeros, and gives how many there are. */
static size_t copy_bytes(const struct code_reader *code, uint64_t address, uint8_t padded[MAX_INSTRUCTION_SIZE])
{
	size_t available;
	const uint8_t *bytes = code->bytes_at(code->file, address, &available);

	memset(padded, 0, MAX_INSTRUCTION_SIZE);
	if (bytes)
		memcpy(padded, bytes, MIN(available, MAX_INSTRUCTION_SIZE));
	return bytes ? available : 0;
}

bool x86_decode_rare(const struct code_reader *code, uint64_t address, struct instruction *instruction)
{
	uint8_t padded[MAX_INSTRUCTION_SIZE];
	size_t available = copy_bytes(code, address, padded);

	*instruction = (struct instruction){ .address = address };
	return decode_beyond_capstone(padded, code->arch, instruction) && instruction->size <= available;
}

bool x86_decode_flow(const struct code_reader *code, uint64_t address, struct instruction *instruction)
{
	uint8_t padded[MAX_INSTRUCTION_SIZE];
	size_t available = copy_bytes(code, address, padded);

	*instruction = (struct instruction){ .address = address };
	return available &&
	       (decode_beyond_capstone(padded, code->arch, instruction) ||
		decode_with_memo(code, padded, instruction)) &&
	       instruction->size <= available;
}
