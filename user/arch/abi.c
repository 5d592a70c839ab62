/* The steps that all conventions share. Each machine's file has the rules in which they differ. */
#include "arch/abi.h"

#include <sys/param.h>

/* On the stack, a type keeps its own alignment only from this up. Any other is aligned to a word. */
#define MIN_KEPT_ALIGNMENT 16
#define UNKNOWN_SHAPE "its place depends on a type that the debug information does not describe"

/* At a function's entry, arguments lie above the return address, if the call pushed one. */
static struct location stack_slot(const struct arch *arch, uint64_t offset)
{
	struct location slot = location_in_register(arch->registers.sp, "on the stack");

	slot.kind = LOCATION_MEMORY;
	slot.offset = (int64_t)(offset + (arch->has_link_register ? 0 : arch->word_size));
	slot.address_is_32_bit = arch->word_size == 4;
	return slot;
}

struct location abi_in_register(uint8_t word)
{
	return location_in_register(word, "in a register");
}

struct location abi_in_registers(const struct abi_call *call, const struct abi_shape *shape, unsigned words,
				 const uint8_t *registers)
{
	struct location whole = location_unavailable(IN_SEVERAL_PLACES);

	if (!call->arena)
		return whole;
	size_t count = howmany(shape->size, sizeof(uint64_t));
	struct location_piece *pieces = arena_array(call->arena, count, sizeof(*pieces));

	for (size_t i = 0; i < count; i++) {
		pieces[i].offset = i * sizeof(uint64_t);
		pieces[i].size = MIN(shape->size - pieces[i].offset, sizeof(uint64_t));
		pieces[i].location =
			words >> i & 1 ? abi_in_register(*registers++) : location_unavailable(IN_VECTOR_REGISTER);
	}
	whole.pieces = pieces;
	whole.piece_count = count;
	return whole;
}

struct location abi_word_result(const struct arch *arch)
{
	return abi_in_register(arch->convention->result_register);
}

struct location abi_entry_frame(const struct arch *arch)
{
	struct location frame = stack_slot(arch, 0);

	frame.kind = LOCATION_COMPUTED;
	return frame;
}

bool abi_may_pass_in(const struct arch *arch, bool is_go_program, uint8_t word)
{
	const struct convention *convention = arch->convention;
	uint64_t registers = convention->argument_registers | (is_go_program ? convention->go.argument_registers : 0);

	return word < 64 && (registers >> word & 1);
}

struct location abi_place_on_stack(struct abi_call *call, const struct abi_shape *shape)
{
	uint64_t word = call->arch->word_size;
	uint64_t alignment = shape->alignment >= MIN_KEPT_ALIGNMENT ? shape->alignment : word;
	uint64_t offset = roundup(call->stack, alignment);

	call->stack = offset + roundup(shape->size, word);
	return stack_slot(call->arch, offset);
}

struct location abi_place_word(struct abi_call *call)
{
	const struct abi_shape word = { .size = call->arch->word_size, .integer_words = 1 };

	return call->arch->convention->place(call, &word);
}

struct location abi_place_argument(struct abi_call *call, const struct abi_shape *shape)
{
	const struct convention *convention = call->arch->convention;

	call->is_lost |= shape->is_unknown;
	if (call->is_lost)
		return location_unavailable(UNKNOWN_SHAPE);
	if (!shape->by_reference && !(convention->is_passed_by_address && convention->is_passed_by_address(shape)))
		return convention->place(call, shape);
	struct location address = abi_place_word(call);

	if (address.kind != LOCATION_COMPUTED)
		return location_unavailable("it is passed by an address that is on the stack");
	address.kind = LOCATION_MEMORY;
	return address;
}

struct location abi_place_result(struct abi_call *call, const struct abi_shape *shape)
{
	const struct convention *convention = call->arch->convention;

	if (shape->is_unknown) {
		call->is_lost = convention->result_address_is_argument;
		return location_unavailable(UNKNOWN_SHAPE);
	}
	if (shape->by_reference || convention->is_returned_in_memory(shape)) {
		if (convention->result_address_is_argument)
			abi_place_word(call);
		return location_unavailable("it is returned in memory");
	}
	if (!shape->integer_words && !shape->float_words)
		return location_unavailable("the function returns nothing");
	if (convention->is_returned_as_float(shape))
		return location_unavailable(IN_VECTOR_REGISTER);
	if (shape->size > call->arch->word_size)
		return convention->place_split_result ? convention->place_split_result(call, shape)
						      : location_unavailable(IN_SEVERAL_PLACES);
	return abi_word_result(call->arch);
}

struct location abi_go_argument(const struct arch *arch, bool uses_registers, unsigned index)
{
	unsigned registers = uses_registers ? arch->convention->go.register_count : 0;
	/* Go keeps the word at the stack pointer for the caller's link register. */
	unsigned reserved_words = arch->has_link_register;

	if (index < registers)
		return abi_in_register(arch->convention->go.registers[index]);
	return stack_slot(arch, (uint64_t)(index - registers + reserved_words) * arch->word_size);
}
