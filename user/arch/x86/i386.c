/* i386 programs on an x86-64 kernel, with the System V calling convention. */
#include "arch/abi.h"
#include "arch/x86/instructions.h"
#include "arch/x86/operand.h"
#include "arch/x86/registers.h"

#define LONG_DOUBLE_SIZE 12
/* Where struct sigcontext is from the stack pointer, as a signal handler returns. */
#define SIGNAL_CONTEXT 4
#define REALTIME_SIGNAL_CONTEXT 160

static const uint8_t dwarf_words[] = { X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI, X86_IP };

static struct location place(struct abi_call *call, const struct abi_shape *shape)
{
	if (shape->is_aggregate && !shape->integer_words && !shape->float_words && shape->size <= 1)
		return location_unavailable("it is empty");
	return abi_place_on_stack(call, shape);
}

static bool is_returned_in_memory(const struct abi_shape *shape)
{
	return shape->is_aggregate || shape->size > LONG_DOUBLE_SIZE;
}

static bool is_returned_as_float(const struct abi_shape *shape)
{
	return !shape->integer_words;
}

static const struct convention convention = {
	.place = place,
	.is_returned_in_memory = is_returned_in_memory,
	.is_returned_as_float = is_returned_as_float,
	.result_register = X86_AX,
	.result_address_is_argument = true,
	.passes_on_stack = true,
	.argument_registers = 1 << X86_AX | 1 << X86_CX | 1 << X86_DX, /* with regparm */
	.go = { .argument_registers = 1 << X86_BX },
};

/* The first instruction adds the distance from itself to the GOT to %ebx. */
static struct tls_offset_load read_offset_load(const uint8_t code[TLS_LOAD_SIZE], uint64_t address)
{
	int32_t to_got, number;

	memcpy(&to_got, code + 2, sizeof(to_got));
	memcpy(&number, code + 8, sizeof(number));
	if (memcmp(code + 6, "\x8b\x8b", 2) == 0) /* mov SLOT(%ebx), %ecx */
		return (struct tls_offset_load){ BASE_TLS_GOT_OFFSET,
						 .got_address = (uint32_t)(address + to_got + number) };
	if (memcmp(code + 6, "\xc7\xc1", 2) == 0) /* mov $OFFSET, %ecx */
		return (struct tls_offset_load){ BASE_THREAD, .offset = number };
	return (struct tls_offset_load){ .relative_to = BASE_NONE };
}

/* The 32-bit vDSO of newer kernels has no call frame information for its signal trampolines. */
static bool find_signal_context(const struct code_reader *code, uint64_t address, int32_t *offset)
{
	/* pop %eax; mov $SYS_sigreturn, %eax; int $0x80. And the same for rt_sigreturn, which pops nothing. */
	static const uint8_t plain[] = { 0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80 };
	static const uint8_t realtime[] = { 0xb8, 0xad, 0, 0, 0, 0xcd, 0x80 };
	uint8_t bytes[sizeof(plain)];

	for (int done = -1; done <= (int)sizeof(bytes); done++) {
		if (!code_read(code, address - done, bytes, sizeof(bytes)))
			continue;
		if (memcmp(bytes, plain, sizeof(plain)) == 0) {
			*offset = done > 0 ? 0 : SIGNAL_CONTEXT;
			return true;
		}
		if (memcmp(bytes, realtime, sizeof(realtime)) == 0) {
			*offset = REALTIME_SIGNAL_CONTEXT;
			return true;
		}
	}
	return false;
}

/* eax, ecx, edx, ebx, esp, ebp, esi, edi and eip. */
static const int32_t signal_register_offsets[] = { 44, 40, 36, 32, 28, 24, 20, 16, 56 };
static const struct signal_trampolines signal_trampolines = { find_signal_context, signal_register_offsets,
							      COUNT_OF(signal_register_offsets),
							      .pc = COUNT_OF(signal_register_offsets) - 1 };

const struct arch arch_i386 = {
	.elf_machine = EM_386,
	.word_size = 4,
	.return_address_mask = UINT32_MAX,
	.breakpoint_size = 1,
	.breakpoint_first_byte = 0xcc,
	.registers = { .sp = X86_SP, .fp = X86_BP, .pc = X86_IP },
	.dwarf = { .sp = 4, .fp = 5, .return_address = 8, .words = dwarf_words, .count = COUNT_OF(dwarf_words) },
	.relocations = { R_386_IRELATIVE, R_386_TLS_TPOFF, R_386_TLS_DTPMOD32, R_386_TLS_DESC, .have_addends = false },
	.tls = { TLS_BELOW_THREAD_POINTER, .read_offset_load = read_offset_load },
	.loader = { "/lib/i386-linux-gnu:/usr/lib/i386-linux-gnu:/lib32:/usr/lib32:/lib:/usr/lib", .cache_flags = 0 },
	.operands = { x86_read_operand, "ntpoff" },
	.convention = &convention,
	.instructions = &x86_instructions,
	.signal_trampolines = &signal_trampolines,
};
