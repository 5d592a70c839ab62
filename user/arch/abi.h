/* Calling conventions: where a function's arguments are at its entry, and its result at its return. */
#pragma once

#include "arch/arch.h"

#define IN_VECTOR_REGISTER "it is in a floating-point register, which a probe cannot read"
#define IN_SEVERAL_PLACES "it is split over several registers"

/* All that a convention asks about a type. */
struct abi_shape {
	uint64_t size, alignment;
	uint8_t integer_words, float_words; /* bit N: bytes 8N to 8N+7 hold such a field */
	uint8_t float_size;		    /* of its floats, if all have one size and there is nothing else */
	bool is_aggregate;
	bool needs_memory; /* on x86-64: it has a long double or a misaligned field */
	bool by_reference; /* a C++ class that cannot be copied as bytes */
	bool is_unknown;
};

/* What the arguments so far have used up. Set the first two, and leave the rest zero. */
struct abi_call {
	const struct arch *arch;
	struct arena *arena; /* for the pieces of a split value; NULL if those are not wanted */
	unsigned integers, floats;
	uint64_t stack;
	bool is_lost; /* an earlier argument had an unknown shape */
};

struct convention {
	/* Places an argument that is passed by value, and notes in `call` what it uses up. */
	struct location (*place)(struct abi_call *call, const struct abi_shape *shape);
	/* Whether the caller passes the address of a copy instead. NULL if it never does. */
	bool (*is_passed_by_address)(const struct abi_shape *shape);
	bool (*is_returned_in_memory)(const struct abi_shape *shape);
	bool (*is_returned_as_float)(const struct abi_shape *shape);
	/* Places a result that takes two registers. NULL if a probe cannot read those. */
	struct location (*place_split_result)(struct abi_call *call, const struct abi_shape *shape);
	uint8_t result_register;
	/* The address for a result in memory is a hidden first argument, and has no register of its own. */
	bool result_address_is_argument;
	/* Arguments go on the stack. Compilers then use registers for local functions, and DWARF does not say so. */
	bool passes_on_stack;
	/* There is a second convention (ms_abi), whose prologue stores arguments in the caller's frame. */
	bool may_store_in_callers_frame;
	/* A bit for each register that any convention passes arguments in. */
	uint64_t argument_registers;

	/* Go's ABIInternal, as src/cmd/compile/abi-internal.md has it. */
	struct {
		const uint8_t *registers;    /* for integer arguments, in order */
		unsigned register_count;     /* 0 where Go has only ABI0, which uses the stack */
		uint64_t argument_registers; /* those that a Go program adds to the set above */
		bool keeps_frame_pointer;
	} go;
};

/* Comes first, as a large result makes the caller pass an address for it. */
struct location abi_place_result(struct abi_call *call, const struct abi_shape *shape);
struct location abi_place_argument(struct abi_call *call, const struct abi_shape *shape);

/* The next argument, if it is an integer or a pointer. */
struct location abi_place_word(struct abi_call *call);
/* Integer argument `index` (from 0) of a Go function, under ABIInternal or else ABI0. */
struct location abi_go_argument(const struct arch *arch, bool uses_registers, unsigned index);
struct location abi_word_result(const struct arch *arch);

/* The canonical frame address at a function's entry. */
struct location abi_entry_frame(const struct arch *arch);
/* False for a register that holds the caller's own data in every convention. */
bool abi_may_pass_in(const struct arch *arch, bool is_go_program, uint8_t word);

/* For the `place` functions. */
struct location abi_in_register(uint8_t word);
/* Bit N of `words` says that bytes 8N to 8N+7 are in the next of `registers`. */
struct location abi_in_registers(const struct abi_call *call, const struct abi_shape *shape, unsigned words,
				 const uint8_t *registers);
struct location abi_place_on_stack(struct abi_call *call, const struct abi_shape *shape);
