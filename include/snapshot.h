/* A thread's registers and a copy of its stack, which BPF sends for user space to unwind. */
#pragma once

#include "probekit/pinned.h"

/* The words of the largest struct pt_regs, arm64's. */
#define PK_REGISTERS 34
#define PK_PAGE_SIZE 4096
#define PK_MAX_SNAPSHOT_PAGES 17
#define PK_MAX_PENDING_RETURNS 64 /* the kernel's limit */

/* The return addresses that return probes have replaced with the trampoline's, innermost first. */
struct pk_pending_returns {
	__u64 trampoline, count;
	struct {
		__u64 stack; /* the stack pointer at the function's entry */
		__u64 address;
	} returns[PK_MAX_PENDING_RETURNS];
};

struct pk_snapshot {
	__u32 kind; /* PK_RECORD_SNAPSHOT */
	__u32 is_32_bit;
	__u64 id;
	struct probekit_stack_head head; /* user_count is 0 */
	__u64 registers[PK_REGISTERS];	 /* of user space; all zero in a kernel thread */
	__u64 returned_from;		 /* at a return probe, the function that has just left the stack, else 0 */
	__u64 address;			 /* of data[0] */
	__u64 size;
	__u64 python; /* as in struct pk_walked_stack */
	struct pk_pending_returns pending;
	__u8 data[]; /* a page that could not be read is zeros */
};
