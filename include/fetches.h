/*
 * How BPF gets a value. Most values are one fetch: a register, or a chain of pointers. An expression that needs more
 * has steps. Those are earlier fetches, each of which leaves a number in a temporary for the later ones to use.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#include "text_forms.h"

#define PK_MAX_LOADS 8
#define PK_MAX_STEPS 60

/* An operand is the number of one of the hit's registers, or one of these. Step N fills temporary N. */
#define PK_REGISTER_OPERANDS 64
#define PK_TEMPORARY(step) (192 + (step))
#define PK_NO_OPERAND 0xff

enum pk_source {
	PK_FROM_NOWHERE, /* always unreadable */
	PK_FROM_LOCATION,
	PK_FROM_PID,
	PK_FROM_TID,
	PK_FROM_CPU,
	PK_FROM_UID,
	PK_FROM_COMM,
	PK_FROM_DURATION,
	PK_FROM_WEIGHT, /* what a sample stands for, in its event's unit */
	PK_FROM_MARK,	/* what the thread has in mark number `offset` */
	/* Only a step has these. */
	PK_FROM_OPERATION, /* `operation` on the operands `base` and `index` + `offset` */
	PK_FROM_SLOT,	   /* what a span's start left in slot `offset` */
};

enum pk_base {
	PK_BASE_NONE,
	PK_BASE_SITE,  /* the load bias of the probed file */
	PK_BASE_IMAGE, /* the load bias of file `image` */
	PK_BASE_THREAD,
	PK_BASE_TLS_GOT_OFFSET,
	PK_BASE_TLS_GOT_MODULE,
	PK_BASE_TLS_DESCRIPTOR,
};

enum pk_fetch_flag {
	PK_FETCH_SIGNED = 1 << 0,
	PK_FETCH_TEXT = 1 << 1,
	PK_FETCH_COUNTED = 1 << 2, /* the text has at most `length` bytes */
	PK_FETCH_32_BIT = 1 << 3,  /* addresses wrap at 32 bits */
	PK_FETCH_INDEX_32_BIT = 1 << 4,
	PK_FETCH_INDEX_SIGNED = 1 << 5,
	PK_FETCH_IN_IMAGE = 1 << 6, /* unreadable in a process that has not loaded `image` */
	PK_FETCH_KERNEL = 1 << 7,   /* may read kernel addresses, which a traced program must never steer us to */
};

enum pk_operation {
	PK_ADD,
	PK_SUBTRACT,
	PK_MULTIPLY,
	PK_DIVIDE,
	PK_REMAINDER,
	PK_AND,
	PK_OR,
	PK_XOR,
	PK_SHIFT_LEFT,
	PK_SHIFT_RIGHT,
	PK_DIFFERS,    /* 1 or 0 */
	PK_IF_BELOW,   /* the left operand, if it is below the right one */
	PK_SWAP_BYTES, /* reverses as many low bytes of the left operand as the right one says */
	PK_SHORTER,    /* the lesser of two lengths, neither of which may be negative */
};

/*
 * Run the steps. Start with the address that `relative_to` names, and add the operands base + index * scale, and
 * `offset`. Then, `loads` times, read from that address and add the next of `hops`. The outcome is a text's address, or
 * a number in `bits` bits from bit `shift`.
 */
struct pk_fetch {
	__s64 offset;
	__u64 got_address;
	__s32 hops[PK_MAX_LOADS];
	__u32 length;
	__u32 max_length; /* longer text is cut */
	__u32 first_step;
	__u8 step_count;
	__u8 source, slot, flags;
	__u8 relative_to, image, base, index, scale;
	__u8 loads, pointer_size, last_load_size;
	__u8 shift, bits;
	__u8 uses_musl; /* for its thread-locals */
	__u8 operation;
	__u8 length_from; /* an operand that counts the text's bytes, or PK_NO_OPERAND */
	__u8 length_is_signed;
	__u8 form, text_flags, field, element; /* see text_forms.h */
	__u8 may_be_errno;		       /* a kernel pointer, which is negative only from -4095 to -1 */
};

#define PK_INLINE static inline __attribute__((always_inline))

/* A bit for each of the hit's registers that the fetch reads. */
PK_INLINE __u64 pk_registers_read(const struct pk_fetch *fetch)
{
	const __u8 operands[] = { fetch->base, fetch->index, fetch->length_from };
	__u64 registers = 0;

	for (unsigned i = 0; i < sizeof(operands); i++)
		registers |= operands[i] < PK_REGISTER_OPERANDS ? 1ULL << operands[i] : 0;
	return registers;
}

/* BPF has had signed division only since Linux 6.6, so this divides the magnitudes. */
PK_INLINE __u64 pk_divide(const struct pk_fetch *step, __u64 left, __u64 right)
{
	__u64 signs = step->flags & PK_FETCH_SIGNED ? ~0ULL : 0;
	__u64 left_sign = (__u64)((__s64)left >> 63) & signs, right_sign = (__u64)((__s64)right >> 63) & signs;

	left = (left ^ left_sign) - left_sign;
	right = (right ^ right_sign) - right_sign;
	if (step->operation == PK_REMAINDER)
		return ((left % right) ^ left_sign) - left_sign;
	return ((left / right) ^ left_sign ^ right_sign) - (left_sign ^ right_sign);
}

/*
 * C's arithmetic, for BPF and for the planner, which folds constants. The operands are already extended to 64 bits, and
 * the caller cuts the result down to the step's `bits`. False where C gives no result.
 */
PK_INLINE bool pk_operate(const struct pk_fetch *step, __u64 left, __u64 right, __u64 *result)
{
	switch (step->operation) {
	case PK_ADD:
		*result = left + right;
		return true;
	case PK_SUBTRACT:
		*result = left - right;
		return true;
	case PK_MULTIPLY:
		*result = left * right;
		return true;
	case PK_DIVIDE:
	case PK_REMAINDER:
		*result = right ? pk_divide(step, left, right) : 0;
		return right != 0;
	case PK_AND:
		*result = left & right;
		return true;
	case PK_OR:
		*result = left | right;
		return true;
	case PK_XOR:
		*result = left ^ right;
		return true;
	case PK_SHIFT_LEFT:
		*result = left << right % 64;
		return right < step->bits;
	case PK_SHIFT_RIGHT:
		*result = step->flags & PK_FETCH_SIGNED ? (__u64)((__s64)left >> right % 64) : left >> right % 64;
		return right < step->bits;
	case PK_DIFFERS:
		*result = left != right;
		return true;
	case PK_IF_BELOW:
		*result = left;
		return left < right;
	case PK_SWAP_BYTES:
		*result = __builtin_bswap64(left) >> (64 - 8 * right) % 64;
		return true;
	case PK_SHORTER:
		*result = left < right ? left : right;
		return !((left | right) >> 63);
	default:
		return false;
	}
}
