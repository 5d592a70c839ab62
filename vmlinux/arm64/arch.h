#pragma once

/* struct user_pt_regs is part of the kernel's ABI, so it is read as an array of words. */
#define REGISTER_WORDS 34
#define REG_RESULT 0
#define REG_SYSCALL_NUMBER 35
#define REG_SPARE 19 /* see enum pk_followed_register */
#define REG_GOROUTINE 28
#define REG_FP 29
#define REG_LR 30
#define REG_SP 31
#define REG_IP 32
#define KERNEL_ARGUMENT_REGISTERS 0, 1, 2, 3, 4, 5, 6, 7
#define SYSCALL_RT_SIGRETURN 139
#define SYSCALL_ARGUMENT_REGISTERS 0, 1, 2, 3, 4, 5
#define RETURN_ADDRESS_SIZE 0		       /* what a call pushes */
#define RETURN_ADDRESS_MASK ((1ULL << 48) - 1) /* the rest may be a signature */

#define TIF_32BIT 22
#define DTV_OFFSET 0 /* from the thread pointer, in glibc */
#define MUSL_DTV_OFFSET (-8)

struct thread_info {
	__u32 cpu;
	unsigned long flags;
} RELOCATED;

struct thread_struct {
	struct {
		unsigned long tp_value;
	} uw;
} RELOCATED;
