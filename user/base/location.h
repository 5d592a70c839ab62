/* Where a value is when a probe fires: what a marker's operand, a DWARF location and a calling convention all say. */
#pragma once

#include "base/type.h"

#define NO_REGISTER 0xff

enum location_kind {
	LOCATION_UNAVAILABLE,
	LOCATION_COMPUTED, /* the sum is the value: a register, a constant, a symbol's address */
	LOCATION_MEMORY,   /* the sum is the value's address */
};

enum location_base {
	BASE_NONE,
	BASE_FILE,	     /* the file's load bias: `offset` is an address as nm prints it */
	BASE_THREAD,	     /* the thread pointer */
	BASE_TLS_GOT_OFFSET, /* the thread pointer plus the word in the file's GOT slot at `got_address` */
	BASE_TLS_GOT_MODULE, /* the thread's TLS block of the module whose number is at `got_address` */
	BASE_TLS_DESCRIPTOR, /* what the TLS descriptor at `got_address` gives */
};

/* The sum is relative_to + base + index * scale + offset. */
struct location {
	enum location_kind kind;
	enum location_base relative_to;
	uint8_t base, index; /* a word of the kernel's struct pt_regs (see arch/arch.h), or NO_REGISTER */
	uint8_t scale;
	uint8_t index_bytes;  /* 4 where only the index's low half counts, else 0 */
	bool index_is_signed; /* with index_bytes: arm64's sxtw */
	bool address_is_32_bit;
	bool uses_musl; /* whose table of TLS blocks is not laid out as glibc's */
	uint8_t shift;	/* the bits to drop from a computed value: 8 for %ah */
	int64_t offset;
	uint64_t got_address;
	const char *text; /* for people: the operand, or why the value is unavailable */
	/* A value that is split over several places is unavailable as a whole, but its fields may not be. */
	const struct location_piece *pieces;
	size_t piece_count;
};

struct location_piece {
	uint64_t offset, size; /* in bytes, within the whole value */
	struct location location;
};

/* A marker's argument, a function's parameter or result, or a variable. */
struct argument {
	const char *name;  /* NULL if it has no declared name */
	struct type *type; /* never NULL; its size is the number of bytes to read */
	struct location location;
	bool has_length; /* a string without a terminator: argument `length_index` counts its bytes */
	uint8_t length_index;
	/*
	 * A tracepoint's __data_loc or __rel_loc array. The location is that of a 32-bit word. Its high half is the
	 * array's size in bytes, and its low half plus `dynamic_offset` is the array's offset in the record.
	 */
	bool is_dynamic;
	uint16_t dynamic_offset;
};

typedef VEC(struct argument) argument_list;

/* Where those bytes of a value in pieces are. Unavailable unless one piece holds them all. */
struct location location_part(const struct location *whole, uint64_t offset, uint64_t size);

static inline struct location location_in_register(uint8_t word, const char *text)
{
	return (struct location){ .kind = LOCATION_COMPUTED, .base = word, .index = NO_REGISTER, .text = text };
}

static inline struct location location_unavailable(const char *reason)
{
	return (struct location){ .base = NO_REGISTER, .index = NO_REGISTER, .text = reason };
}
