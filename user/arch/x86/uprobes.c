#include "arch/x86/uprobes.h"

#include "arch/x86/decode.h"

#define MAX_STACK_GROWTH (1 << 20)

/* As branch_setup_xol_ops() and push_setup_xol_ops() of Linux 6.1 have it. Longer nops came only in later kernels. */
static bool is_emulated(const cs_insn *decoded)
{
	const uint8_t *bytes = decoded->bytes;

	if (decoded->size == 2 && bytes[0] == 0x41)
		return (bytes[1] & 0xf8) == 0x50;
	return (bytes[0] & 0xf8) == 0x50 || bytes[0] == 0x90 || bytes[0] == 0xe8 || bytes[0] == 0xe9 ||
	       bytes[0] == 0xeb || (bytes[0] & 0xf0) == 0x70 || (bytes[0] == 0x0f && (bytes[1] & 0xf0) == 0x80);
}

bool x86_is_emulated(const struct code_reader *code, uint64_t address)
{
	const cs_insn *decoded = x86_decode(code, address);

	return decoded && is_emulated(decoded);
}

/* The only memory that it may use is a load from a fixed address, which it notes in `effects`. */
static bool changes_only_registers(const cs_insn *decoded, struct effects *effects)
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
		    operand->mem.segment != X86_REG_INVALID)
			return false;
		effects->loads = true;
		effects->load_address = decoded->address + decoded->size + operand->mem.disp;
	}
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (known[i] == decoded->id)
			return true;
	return false;
}

/* N of `sub $N,%rsp`, or 0. */
static uint32_t stack_reserved(const struct code_reader *code, const cs_insn *decoded)
{
	const cs_x86_op *operands = decoded->detail->x86.operands;

	if (decoded->id != X86_INS_SUB || operands[0].type != X86_OP_REG || operands[1].type != X86_OP_IMM ||
	    operands[0].reg != (code->arch->word_size == 4 ? X86_REG_ESP : X86_REG_RSP))
		return 0;
	return operands[1].imm > 0 && operands[1].imm <= MAX_STACK_GROWTH ? operands[1].imm : 0;
}

/* Repeated string instructions, and those that enter the kernel or a hypervisor, can take any time. */
static bool is_quick(const cs_insn *decoded)
{
	bool repeats =
		decoded->detail->x86.prefix[0] == X86_PREFIX_REP || decoded->detail->x86.prefix[0] == X86_PREFIX_REPNE;

	return !repeats && decoded->id != X86_INS_SYSCALL && decoded->id != X86_INS_SYSENTER &&
	       decoded->id != X86_INS_INT && decoded->id != X86_INS_CPUID && decoded->id != X86_INS_RDRAND &&
	       decoded->id != X86_INS_RDSEED;
}

bool x86_effects(const struct code_reader *code, uint64_t address, struct effects *effects)
{
	const cs_insn *decoded = x86_decode(code, address);

	if (!decoded)
		return false;
	*effects = (struct effects){ .size = decoded->size,
				     .is_emulated = is_emulated(decoded),
				     .is_quick = is_quick(decoded),
				     .stack_reserved = stack_reserved(code, decoded) };
	effects->changes_only_registers = changes_only_registers(decoded, effects);
	effects->written = effects->stack_reserved ? 0 : x86_written_registers(code, decoded);
	return true;
}

/* Which of these uprobe_init_insn() refuses differs by kernel version. */
bool x86_is_doubtful_for_uprobe(const struct code_reader *code, uint64_t address)
{
	static const uint8_t harmless_prefixes[] = { 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };
	static const uint8_t doubtful[] = {
		0x26, 0x2e, 0x36, 0x3e, 0xf0,			/* segment and lock prefixes */
		0x62, 0xc4, 0xc5, 0xd5,				/* vector and other extended encodings */
		0x07, 0x17, 0x1f, 0x8e,				/* loads of a segment register */
		0x6c, 0x6d, 0x6e, 0x6f, 0xe4, 0xe5, 0xe6, 0xe7, /* ports */
		0xec, 0xed, 0xee, 0xef,				/* ports, through dx */
		0xcc, 0xcd, 0xce, 0xcf, 0xf1, 0xf4, 0xfa, 0xfb, /* interrupts and hlt */
	};
	size_t size, at = 0;
	const uint8_t *bytes = code->bytes_at(code->file, address, &size);

	if (!bytes)
		return false;
	while (at < size && (memchr(harmless_prefixes, bytes[at], sizeof(harmless_prefixes)) ||
			     (code->arch->word_size == 8 && (bytes[at] & 0xf0) == 0x40)))
		at++;
	/* The low two-byte opcodes are system instructions. */
	if (at + 1 < size && bytes[at] == 0x0f)
		return bytes[at + 1] < 0x10 || bytes[at + 1] == 0xff;
	return at < size && memchr(doubtful, bytes[at], sizeof(doubtful));
}
