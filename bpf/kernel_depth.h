/*
 * The depth of a kernel call, by which spans and gates pair its return with its entry.
 *
 * A kretprobe gets a true stack pointer, but a kprobe_multi return may not. Linux 6.14 moved those to the function
 * graph tracer, whose return_to_handler saves few registers. On x86 its sp was at first left uninitialised, then held
 * the address of the saved registers, and only later the true value; stable kernels have each of the three. So sp is
 * not read there. x86 saves the registers on the stack itself, at a fixed distance from the return address, and arm64
 * always saves the caller's frame pointer. user/attach/return_calibration.c measures the distance on a call of its own.
 */
#pragma once

#include "calibration.h"
#include "core/ids.h"

struct pk_return_calibration return_calibration = { 0 };

static __always_inline __u64 kprobe_depth(const __u64 *registers, bool is_return)
{
	return registers[REG_SP] - (is_return ? RETURN_ADDRESS_SIZE : 0);
}

/* It goes through memory, as the verifier lets us add to the context's address only once that has been read back. */
static __always_inline void store_kprobe_multi_depth(volatile __u64 *depth, const __u64 *registers, bool is_return)
{
#ifdef __TARGET_ARCH_x86
	*depth = registers[REG_SP];
	if (is_return)
		*depth = (__u64)registers;
#else
	*depth = registers[REG_FP];
#endif
	if (is_return)
		*depth += return_calibration.depth_offset;
}

static __always_inline void sight_calibration_call(__u64 *registers, bool is_return)
{
	struct pk_call_sighting *sighting = is_return ? &return_calibration.at_return : &return_calibration.at_entry;

	if (current_ids().tid != return_calibration.tid)
		return;
	store_kprobe_multi_depth(&sighting->depth, registers, is_return);
	sighting->stack_size = bpf_get_stack(registers, sighting->stack, sizeof(sighting->stack), 0);
}
