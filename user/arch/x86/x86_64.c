/* x86-64, with the System V calling convention. */
#include "arch/abi.h"
#include "arch/x86/instructions.h"
#include "arch/x86/operand.h"
#include "arch/x86/registers.h"

#define FLOAT_REGISTERS 8
#define MAX_SIZE_IN_REGISTERS 16

static const uint8_t dwarf_words[] = { X86_AX, X86_DX,	X86_CX,	 X86_BX,  X86_SI,  X86_DI,  X86_BP,  X86_SP, X86_R8,
				       X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15, X86_IP };
static const uint8_t c_registers[] = { X86_DI, X86_SI, X86_DX, X86_CX, X86_R8, X86_R9 };
static const uint8_t go_registers[] = { X86_AX, X86_BX, X86_CX, X86_DI, X86_SI, X86_R8, X86_R9, X86_R10, X86_R11 };

static bool uses_memory(const struct abi_shape *shape)
{
	return shape->size > MAX_SIZE_IN_REGISTERS || shape->needs_memory;
}

static struct location place(struct abi_call *call, const struct abi_shape *shape)
{
	unsigned integers = __builtin_popcount(shape->integer_words);
	unsigned floats = __builtin_popcount(shape->float_words & ~shape->integer_words);
	unsigned first = call->integers;

	if (uses_memory(shape) || first + integers > COUNT_OF(c_registers) || call->floats + floats > FLOAT_REGISTERS)
		return abi_place_on_stack(call, shape);
	call->integers += integers;
	call->floats += floats;
	if (!integers)
		return location_unavailable(floats ? IN_VECTOR_REGISTER : "it is empty");
	return shape->size > 8 ? abi_in_registers(call, shape, shape->integer_words, &c_registers[first])
			       : abi_in_register(c_registers[first]);
}

static struct location place_split_result(struct abi_call *call, const struct abi_shape *shape)
{
	return abi_in_registers(call, shape, shape->integer_words, (const uint8_t[]){ X86_AX, X86_DX });
}

static bool is_returned_in_memory(const struct abi_shape *shape)
{
	/* A long double, alone in a struct or complex too, comes back in x87 registers. */
	if (shape->float_size == 16 && (shape->size == 16 || !shape->is_aggregate))
		return false;
	return uses_memory(shape);
}

static bool is_returned_as_float(const struct abi_shape *shape)
{
	return !shape->integer_words;
}

static const struct convention convention = {
	.place = place,
	.is_returned_in_memory = is_returned_in_memory,
	.is_returned_as_float = is_returned_as_float,
	.place_split_result = place_split_result,
	.result_register = X86_AX,
	.result_address_is_argument = true,
	.may_store_in_callers_frame = true,
	.argument_registers = 1 << X86_AX | 1 << X86_CX | 1 << X86_DX | 1 << X86_SI | 1 << X86_DI | 1 << X86_R8 |
			      1 << X86_R9 | 1 << X86_R10 | 1 << X86_R11,
	.go = { go_registers, COUNT_OF(go_registers), .argument_registers = 1 << X86_BX, .keeps_frame_pointer = true },
};

static struct tls_offset_load read_offset_load(const uint8_t code[TLS_LOAD_SIZE], uint64_t address)
{
	int32_t number;

	memcpy(&number, code + 3, sizeof(number));
	if (memcmp(code, "\x48\x8b\x05", 3) == 0) /* mov SLOT(%rip), %rax */
		return (struct tls_offset_load){ BASE_TLS_GOT_OFFSET, .got_address = address + 7 + number };
	if (memcmp(code, "\x48\xc7\xc0", 3) == 0) /* mov $OFFSET, %rax */
		return (struct tls_offset_load){ BASE_THREAD, .offset = number };
	return (struct tls_offset_load){ .relative_to = BASE_NONE };
}

/* The psABI's level of the processor that we run on, from 1 to 4. */
static int processor_level(void)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt")) {
		if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
		    !__builtin_cpu_supports("fma"))
			return 2;
		return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") ? 4 : 3;
	}
#endif
	return 1;
}

static const char *const *hwcaps_folders(void)
{
	static const char *const folders[] = { "glibc-hwcaps/x86-64-v4", "glibc-hwcaps/x86-64-v3",
					       "glibc-hwcaps/x86-64-v2", NULL };

	return folders + COUNT_OF(folders) - processor_level();
}

const struct arch arch_x86_64 = {
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.return_address_mask = UINT64_MAX,
	.breakpoint_size = 1,
	.breakpoint_first_byte = 0xcc,
	.traps_after_store = true,
	.registers = { .sp = X86_SP, .fp = X86_BP, .pc = X86_IP },
	.dwarf = { .sp = 7, .fp = 6, .return_address = 16, .words = dwarf_words, .count = COUNT_OF(dwarf_words) },
	.relocations = { R_X86_64_IRELATIVE, R_X86_64_TPOFF64, R_X86_64_DTPMOD64, R_X86_64_TLSDESC,
			 .have_addends = true },
	.tls = { TLS_BELOW_THREAD_POINTER, .read_offset_load = read_offset_load },
	.loader = { "/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib",
		    .cache_flags = 0x300, .hwcaps_folders = hwcaps_folders },
	.operands = { x86_read_operand, "tpoff" },
	.convention = &convention,
	.instructions = &x86_instructions,
};
