/* What BPF and user space share to measure the running kernel's kprobe_multi returns. See bpf/kernel_depth.h. */
#pragma once

#include "probekit/pinned.h"

#define PK_CALIBRATION_FRAMES 32

/* What a probe saw at one end of a call. */
struct pk_call_sighting {
	__u64 depth; /* 0 if it saw nothing */
	__s64 stack_size;
	__u64 stack[PK_CALIBRATION_FRAMES];
};

struct pk_return_calibration {
	/* The outcome, which user space stores before the trace goes live. */
	__u64 depth_offset; /* added to a return's depth, gives that of its entry */
	__u32 has_stacks;   /* the kernel can unwind its stack from a return */

	__u32 tid; /* of the thread that makes the calls */
	struct pk_call_sighting at_entry, at_return;
};
