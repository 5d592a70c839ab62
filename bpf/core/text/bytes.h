/*
 * Tests on eight bytes at once. Each gives a word with the top bit set in the bytes that pass. They have no branches
 * and no loops, so they are fast, and leave the verifier one path to follow. The first byte is the lowest.
 */
#pragma once

#define EACH_BYTE(byte) (0x0101010101010101ULL * (byte))
#define TOP_BITS EACH_BYTE(0x80)

static __always_inline __u64 load_bytes(const char *from)
{
	typedef __u64 __attribute__((may_alias)) word;
#ifdef __bpf__
	/* The compiler would load an unaligned word byte by byte, though the kernel allows one load. */
	return *(const word *)from;
#else
	word bytes;

	__builtin_memcpy(&bytes, from, sizeof(bytes));
	return bytes;
#endif
}

static __always_inline void store_bytes(char *to, __u64 bytes)
{
#ifdef __bpf__
	*(__u64 __attribute__((may_alias)) *)to = bytes;
#else
	__builtin_memcpy(to, &bytes, sizeof(bytes));
#endif
}

static __always_inline __u8 byte_at(__u64 bytes, unsigned index)
{
	return (__u8)(bytes >> 8 * index);
}

static __always_inline __u64 bytes_equal(__u64 bytes, __u8 wanted)
{
	__u64 difference = bytes ^ EACH_BYTE(wanted);

	return ~(((difference & ~TOP_BITS) + ~TOP_BITS) | difference) & TOP_BITS;
}

/* For bounds in ASCII. */
static __always_inline __u64 bytes_between(__u64 bytes, __u8 low, __u8 high)
{
	__u64 ascii = bytes & ~TOP_BITS;

	return (ascii + EACH_BYTE(0x80 - low)) & ~(ascii + EACH_BYTE(0x7f - high)) & ~bytes & TOP_BITS;
}

/* All the bits of the bytes before the first that passed. */
static __always_inline __u64 mask_before(__u64 passed)
{
	return ((passed & -passed) >> 7) - 1;
}

static __always_inline __u64 bytes_in_mask(__u64 mask)
{
	return (mask & EACH_BYTE(1)) * EACH_BYTE(1) >> 56;
}
