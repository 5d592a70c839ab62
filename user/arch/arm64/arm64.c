/* arm64, with the AAPCS64 calling convention. */
#include <sys/param.h>

#include "arch/abi.h"
#include "arch/arm64/instructions.h"
#include "arch/arm64/operand.h"
#include "arch/arm64/registers.h"

#define INTEGER_REGISTERS 8
#define FLOAT_REGISTERS 8
#define MAX_FLOAT_FIELDS 4
#define MAX_SIZE_IN_REGISTERS 16

static const uint8_t go_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

/* A float, or a struct of a few floats of one size, takes a vector register for each. Gives 0 for any other type. */
static unsigned float_fields(const struct abi_shape *shape)
{
	uint64_t count = shape->float_size ? shape->size / shape->float_size : 0;

	return count <= MAX_FLOAT_FIELDS ? count : 0;
}

/* Unlike x86-64, this keeps the floats of a mixed struct in integer registers too. */
static struct location in_register_pair(struct abi_call *call, const struct abi_shape *shape, uint8_t first)
{
	return abi_in_registers(call, shape, ~0U, (const uint8_t[]){ first, first + 1 });
}

static struct location place_split_result(struct abi_call *call, const struct abi_shape *shape)
{
	return in_register_pair(call, shape, 0);
}

static struct location place(struct abi_call *call, const struct abi_shape *shape)
{
	unsigned floats = float_fields(shape);

	if (floats) {
		call->floats += floats;
		return call->floats <= FLOAT_REGISTERS ? location_unavailable(IN_VECTOR_REGISTER)
						       : abi_place_on_stack(call, shape);
	}
	unsigned first = shape->alignment >= 16 ? roundup(call->integers, 2) : call->integers;

	call->integers = first + howmany(shape->size, 8);
	if (call->integers > INTEGER_REGISTERS)
		return abi_place_on_stack(call, shape);
	return shape->size > 8 ? in_register_pair(call, shape, first) : abi_in_register(first);
}

static bool is_large(const struct abi_shape *shape)
{
	return shape->size > MAX_SIZE_IN_REGISTERS && !float_fields(shape);
}

static bool is_returned_as_float(const struct abi_shape *shape)
{
	return float_fields(shape) > 0;
}

static const struct convention convention = {
	.place = place,
	.is_passed_by_address = is_large,
	.is_returned_in_memory = is_large,
	.is_returned_as_float = is_returned_as_float,
	.place_split_result = place_split_result,
	.result_register = 0,
	.argument_registers = 0xffff, /* x0 to x15 */
	.go = { go_registers, COUNT_OF(go_registers), .keeps_frame_pointer = true },
};

static struct tls_offset_load read_offset_load(const uint8_t code[TLS_LOAD_SIZE], uint64_t address)
{
	uint32_t words[2];

	memcpy(words, code, sizeof(words));
	if ((words[0] & 0x9f00001f) == 0x90000000 && (words[1] & 0xffc003ff) == 0xf9400000) /* adrp x0; ldr x0 */
		return (struct tls_offset_load){ BASE_TLS_GOT_OFFSET,
						 .got_address = arm64_page_load_address(address, words[0], words[1]) };
	if ((words[0] & 0xffe0001f) == 0xd2a00000 && (words[1] & 0xffe0001f) == 0xf2800000) /* movz x0; movk x0 */
		return (struct tls_offset_load){ BASE_THREAD,
						 .offset = (words[0] >> 5 & 0xffff) << 16 | (words[1] >> 5 & 0xffff) };
	return (struct tls_offset_load){ .relative_to = BASE_NONE };
}

const struct arch arch_arm64 = {
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.has_link_register = true,
	.return_address_mask = (1ULL << 48) - 1,
	.breakpoint_size = 4,
	.breakpoint_first_byte = 0xa0,
	.registers = { .sp = ARM64_SP, .fp = ARM64_FP, .pc = ARM64_PC },
	.dwarf = { .sp = ARM64_SP, .fp = ARM64_FP, .return_address = ARM64_LR, .count = ARM64_PC + 1 },
	.relocations = { R_AARCH64_IRELATIVE, R_AARCH64_TLS_TPREL, R_AARCH64_TLS_DTPMOD, R_AARCH64_TLSDESC,
			 .have_addends = true },
	.tls = { TLS_ABOVE_THREAD_POINTER, .header_size = 16, .is_pointer_saved_late = true,
		 .read_offset_load = read_offset_load },
	.loader = { "/lib/aarch64-linux-gnu:/usr/lib/aarch64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib",
		    .cache_flags = 0xa00 },
	.operands = { arm64_read_operand, "tpoff" },
	.convention = &convention,
	.instructions = &arm64_instructions,
};
