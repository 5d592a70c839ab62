/*
 * A hit's depth is the stack pointer as it was at the entry of the probed function. A call has the same depth at its
 * entry and at its return, which is how gates, phases and spans pair the two, and how they see that a longjmp or an
 * exception has skipped a return. Stacks grow down, so a call that is nested in another has the lower number.
 */
#pragma once

#include "core/goroutine.h"

/* An i386 function that returns a struct pops one argument itself. */
#define CALLEE_POPPED 4
/* Go's stacks move, so its depths are measured from the stack's top and placed here, above any real address. */
#define GO_DEPTH_BASE (1ULL << 62)

/* A goroutine's record starts with the bounds of its stack. */
static __always_inline __u64 go_depth(const struct scratch *scratch)
{
	__u64 top = 0;

	bpf_probe_read_user(&top, sizeof(top), (const __u64 *)scratch->registers[REG_GOROUTINE] + 1);
	return scratch->registers[REG_SP] + GO_DEPTH_BASE - top;
}

/* Where a depth is now. Gives 0 for one of Go's, unless the thread is on its goroutine's stack, which then cannot move.
 */
static __always_inline __u64 address_of_depth(const struct scratch *scratch, __u64 depth)
{
	if (depth < GO_DEPTH_BASE / 2)
		return depth;
	if (!is_in_goroutine(scratch))
		return 0;
	__u64 sp = kernel_word(user_registers() + REG_SP), top = scratch->goroutine.stack_high;

	return sp >= scratch->goroutine.stack_low && sp < top ? depth - GO_DEPTH_BASE + top : 0;
}

/* 0 if it cannot be read, as for Go, whose depth is no address, and where a call pushes nothing. */
static __always_inline __u32 return_address_at(__u64 depth)
{
	__u32 low_half = 0;

	if (RETURN_ADDRESS_SIZE && depth < GO_DEPTH_BASE / 2)
		bpf_probe_read_user(&low_half, sizeof(low_half), (const void *)depth);
	return low_half;
}

/* For a hit at a function's entry or at a return instruction. */
static __always_inline __u32 return_address_of_call(const struct scratch *scratch __attribute__((unused)),
						    __u64 frame __attribute__((unused)))
{
#ifdef REG_LR
	return scratch->registers[REG_LR];
#else
	return return_address_at(frame);
#endif
}
