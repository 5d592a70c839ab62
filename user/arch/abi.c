/* The System V conventions of x86-64 and i386, AAPCS64, and Go's ABIInternal. */
#include "arch/abi.h"

#include "arch/registers.h"
#include "binary/elf/functions.h"
#include "binary/go/abi.h"

#define FLOAT_REGISTERS 8
#define ARM64_INTEGER_REGISTERS 8
#define ARM64_GO_INTEGER_REGISTERS 16
#define ARM64_MAX_FLOAT_FIELDS 4
#define MAX_SIZE_IN_REGISTERS 16
#define UNKNOWN_GO_ABI "the file does not say whether this Go function uses registers or the stack"
#define UNKNOWN_SHAPE "its place depends on a type that the debug information does not describe"

static const uint8_t x86_64_registers[] = { X86_DI, X86_SI, X86_DX, X86_CX, X86_R8, X86_R9 };
static const uint8_t x86_64_go_registers[] = {
	X86_AX, X86_BX, X86_CX, X86_DI, X86_SI, X86_R8, X86_R9, X86_R10, X86_R11
};

static unsigned word_size(enum machine machine)
{
	return machine == MACHINE_I386 ? 4 : 8;
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

/* An x86 call pushes the return address; an arm64 call leaves the stack alone. */
static struct location stack_slot(enum machine machine, uint64_t offset)
{
	struct location slot = location_in_register(machine == MACHINE_ARM64 ? ARM64_SP : X86_SP, "on the stack");

	slot.kind = LOCATION_MEMORY;
	slot.offset = (int64_t)(offset + (machine == MACHINE_ARM64 ? 0 : word_size(machine)));
	slot.address_is_32_bit = machine == MACHINE_I386;
	return slot;
}

static struct location in_register(uint8_t word)
{
	return location_in_register(word, "in a register");
}

static struct location result_register(enum machine machine)
{
	return in_register(machine == MACHINE_ARM64 ? 0 : X86_AX);
}

struct location abi_entry_frame(const struct binary *file)
{
	struct location frame = stack_slot(file->machine, 0);

	frame.kind = LOCATION_COMPUTED;
	return frame;
}

bool abi_may_pass_in(struct binary *file, uint8_t word)
{
	if (file->machine == MACHINE_ARM64)
		return word < ARM64_GO_INTEGER_REGISTERS;
	if (word == X86_BX)
		return binary_is_go(file);
	if (file->machine == MACHINE_I386)
		return word == X86_AX || word == X86_CX || word == X86_DX;
	return word >= X86_R11 && word <= X86_DI;
}

static struct location place_on_stack(struct abi_call *call, const struct abi_shape *shape)
{
	unsigned word = word_size(call->machine);
	bool is_realigned = shape->alignment > word && (call->machine != MACHINE_I386 || shape->alignment >= 16);
	uint64_t offset = round_up(call->stack, is_realigned ? shape->alignment : word);

	call->stack = offset + round_up(shape->size, word);
	return stack_slot(call->machine, offset);
}

static bool x86_64_uses_memory(const struct abi_shape *shape)
{
	return shape->size > MAX_SIZE_IN_REGISTERS || shape->needs_memory;
}

static struct location place_x86_64(struct abi_call *call, const struct abi_shape *shape)
{
	unsigned integers = __builtin_popcount(shape->integer_words);
	unsigned floats = __builtin_popcount(shape->float_words & ~shape->integer_words);
	unsigned first = call->integers;

	if (x86_64_uses_memory(shape) || first + integers > COUNT_OF(x86_64_registers) ||
	    call->floats + floats > FLOAT_REGISTERS)
		return place_on_stack(call, shape);
	call->integers += integers;
	call->floats += floats;
	if (!integers)
		return location_unavailable(floats ? IN_VECTOR_REGISTER : "it is empty");
	return shape->size > 8 ? location_unavailable(IN_SEVERAL_PLACES) : in_register(x86_64_registers[first]);
}

static unsigned arm64_float_fields(const struct abi_shape *shape)
{
	uint64_t count = shape->float_size ? shape->size / shape->float_size : 0;

	return count <= ARM64_MAX_FLOAT_FIELDS ? count : 0;
}

static struct location place_arm64(struct abi_call *call, const struct abi_shape *shape)
{
	unsigned floats = arm64_float_fields(shape);

	if (floats) {
		call->floats += floats;
		return call->floats <= FLOAT_REGISTERS ? location_unavailable(IN_VECTOR_REGISTER)
						       : place_on_stack(call, shape);
	}
	unsigned first = round_up(call->integers, shape->alignment >= 16 ? 2 : 1);

	call->integers = first + round_up(shape->size, 8) / 8;
	if (call->integers > ARM64_INTEGER_REGISTERS)
		return place_on_stack(call, shape);
	return shape->size > 8 ? location_unavailable(IN_SEVERAL_PLACES) : in_register(first);
}

static struct location place_by_value(struct abi_call *call, const struct abi_shape *shape)
{
	if (call->machine == MACHINE_X86_64)
		return place_x86_64(call, shape);
	if (call->machine == MACHINE_ARM64)
		return place_arm64(call, shape);
	if (shape->is_aggregate && !shape->integer_words && !shape->float_words && shape->size <= 1)
		return location_unavailable("it is empty");
	return place_on_stack(call, shape);
}

static struct location place_word(struct abi_call *call)
{
	return place_by_value(call, &(struct abi_shape){ .size = word_size(call->machine), .integer_words = 1 });
}

struct location abi_place_argument(struct abi_call *call, const struct abi_shape *shape)
{
	bool is_large =
		call->machine == MACHINE_ARM64 && shape->size > MAX_SIZE_IN_REGISTERS && !arm64_float_fields(shape);

	call->is_lost |= shape->is_unknown;
	if (call->is_lost)
		return location_unavailable(UNKNOWN_SHAPE);
	if (!shape->by_reference && !is_large)
		return place_by_value(call, shape);
	struct location address = place_word(call);

	if (address.kind != LOCATION_COMPUTED)
		return location_unavailable("it is passed by an address that is on the stack");
	address.kind = LOCATION_MEMORY;
	return address;
}

static bool is_returned_in_memory(enum machine machine, const struct abi_shape *shape)
{
	if (shape->by_reference)
		return true;
	if (machine == MACHINE_I386)
		return shape->is_aggregate || shape->size > 12;
	if (machine == MACHINE_ARM64)
		return shape->size > MAX_SIZE_IN_REGISTERS && !arm64_float_fields(shape);
	/* A long double, alone in a struct or complex too, comes back in x87 registers. */
	if (shape->float_size == 16 && (shape->size == 16 || !shape->is_aggregate))
		return false;
	return x86_64_uses_memory(shape);
}

struct location abi_place_result(struct abi_call *call, const struct abi_shape *shape)
{
	if (shape->is_unknown) {
		call->is_lost = call->machine != MACHINE_ARM64;
		return location_unavailable(UNKNOWN_SHAPE);
	}
	if (is_returned_in_memory(call->machine, shape)) {
		if (call->machine != MACHINE_ARM64)
			place_word(call);
		return location_unavailable("it is returned in memory");
	}
	if (!shape->integer_words && !shape->float_words)
		return location_unavailable("the function returns nothing");
	if (call->machine == MACHINE_ARM64 ? arm64_float_fields(shape) > 0 : !shape->integer_words)
		return location_unavailable(IN_VECTOR_REGISTER);
	if (shape->size > word_size(call->machine))
		return location_unavailable(IN_SEVERAL_PLACES);
	return result_register(call->machine);
}

static struct location go_argument(enum machine machine, enum go_abi abi, unsigned index)
{
	bool is_arm64 = machine == MACHINE_ARM64;
	unsigned registers = is_arm64 ? ARM64_GO_INTEGER_REGISTERS : COUNT_OF(x86_64_go_registers);

	if (abi == GO_ABI_UNKNOWN)
		return location_unavailable(UNKNOWN_GO_ABI);
	if (abi == GO_ABI_STACK)
		registers = 0;
	if (index < registers)
		return in_register(is_arm64 ? index : x86_64_go_registers[index]);
	/* On arm64 the word at the stack pointer is kept for the caller's link register. */
	return stack_slot(machine, (uint64_t)(index - registers + is_arm64) * word_size(machine));
}

struct argument abi_argument(struct binary *file, uint64_t entry, unsigned index)
{
	struct argument argument = { .type = type_register(word_size(file->machine)) };
	struct abi_call call = { .machine = file->machine };
	enum go_abi go_abi = go_abi_at(file, entry);

	if (go_abi != GO_ABI_NONE)
		argument.location = go_argument(file->machine, go_abi, index);
	for (unsigned i = 0; go_abi == GO_ABI_NONE && i <= index; i++)
		argument.location = place_word(&call);
	return argument;
}

struct argument abi_result(struct binary *file, uint64_t entry)
{
	struct argument result = { .type = type_register(word_size(file->machine)),
				   .location = result_register(file->machine) };
	enum go_abi go_abi = go_abi_at(file, entry);

	if (go_abi == GO_ABI_STACK)
		result.location = location_unavailable("it is returned on the stack");
	else if (go_abi == GO_ABI_UNKNOWN)
		result.location = location_unavailable(UNKNOWN_GO_ABI);
	return result;
}
