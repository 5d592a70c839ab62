#pragma once

/* struct pt_regs is part of the kernel's ABI, so it is read as an array of words. */
#define REGISTER_WORDS 21
#define REG_FP 4
#define REG_SPARE 5 /* see enum pk_followed_register */
#define REG_RESULT 10
#define REG_SYSCALL_NUMBER 15
#define REG_IP 16
#define REG_CS 17
#define REG_SP 19
#define REG_GOROUTINE 1
#define KERNEL_ARGUMENT_REGISTERS 14, 13, 12, 11, 9, 8
#define SYSCALL_RT_SIGRETURN 15
#define SYSCALL_ARGUMENT_REGISTERS 14, 13, 12, 7, 9, 8
#define RETURN_ADDRESS_SIZE 8 /* what a call pushes */
#define RETURN_ADDRESS_MASK (~0ULL)

#define USER32_CS 0x23
#define TS_COMPAT 0x0002
#define DTV_OFFSET 8 /* from the thread pointer, in glibc */
#define MUSL_DTV_OFFSET 8

struct thread_info {
	__u32 cpu;
	__u32 status;
} RELOCATED;

struct desc_struct {
	__u16 limit0;
} RELOCATED;

struct thread_struct {
	struct desc_struct tls_array[3];
	unsigned long fsbase;
} RELOCATED;
