/* Calling conventions: where a function's arguments are at its entry, and its result at its return. */
#pragma once

#include "base/location.h"
#include "binary/elf/binary.h"

#define IN_VECTOR_REGISTER "it is in a floating-point register, which a probe cannot read"
#define IN_SEVERAL_PLACES "it is split over several registers"

/* Argument `index` (from 0) of the function at `entry`, if all are integers or pointers: an unnamed signed word. */
struct argument abi_argument(struct binary *file, uint64_t entry, unsigned index);
struct argument abi_result(struct binary *file, uint64_t entry);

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

/* What the arguments so far have used up. Set `machine`, and leave the rest zero. */
struct abi_call {
	enum machine machine;
	unsigned integers, floats;
	uint64_t stack;
	bool is_lost; /* an earlier argument had an unknown shape */
};

/* Comes first, as a large result makes the caller pass an address for it. */
struct location abi_place_result(struct abi_call *call, const struct abi_shape *shape);
struct location abi_place_argument(struct abi_call *call, const struct abi_shape *shape);

/* The canonical frame address at a function's entry. */
struct location abi_entry_frame(const struct binary *file);
/* False for a register that holds the caller's own data in every convention. */
bool abi_may_pass_in(struct binary *file, uint8_t word);
