/* The running task and its registers, and what differs between x86 and arm64 in reading them. */
#pragma once

#include "core/maps.h"

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static __always_inline bool task_has_flag(struct task_struct *task, unsigned int flag)
{
	return BPF_CORE_READ(task, flags) & flag;
}

static __always_inline const __u64 *user_registers(void)
{
	return (const __u64 *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

static __always_inline __u64 kernel_word(const void *address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), address);
	return word;
}

#ifdef __TARGET_ARCH_x86

static __always_inline bool runs_32_bit_code(const __u64 *registers)
{
	return (__u16)kernel_word(registers + REG_CS) == USER32_CS;
}

static __always_inline bool in_32_bit_syscall(void)
{
	return bpf_get_current_task_btf()->thread_info.status & TS_COMPAT;
}

static __always_inline bool is_32_bit_syscall(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread_info.status) & TS_COMPAT;
}

static __always_inline __u64 thread_pointer(struct task_struct *task, bool is_32_bit)
{
	if (!is_32_bit)
		return BPF_CORE_READ(task, thread.fsbase);
	/* %gs selects the first TLS descriptor, whose base is scattered over it. */
	__u64 descriptor = kernel_word(__builtin_preserve_access_index(&task->thread.tls_array));

	return (descriptor >> 16 & 0xffffff) | (descriptor >> 56) << 24;
}

/* x86 does not reorder stores. */
#define store_release(address, value)                                                                                  \
	do {                                                                                                           \
		barrier();                                                                                             \
		*(volatile typeof(*(address)) *)(address) = (value);                                                   \
	} while (0)

#else

static __always_inline bool runs_32_bit_code(const __u64 *registers __attribute__((unused)))
{
	return false; /* arm64 has no uprobes on 32-bit code */
}

static __always_inline bool in_32_bit_syscall(void)
{
	return bpf_get_current_task_btf()->thread_info.flags >> TIF_32BIT & 1;
}

static __always_inline bool is_32_bit_syscall(struct task_struct *task)
{
	return BPF_CORE_READ(task, thread_info.flags) >> TIF_32BIT & 1;
}

static __always_inline __u64 thread_pointer(struct task_struct *task, bool is_32_bit)
{
	return is_32_bit ? 0 : BPF_CORE_READ(task, thread.uw.tp_value);
}

#define store_release(address, value) __sync_lock_test_and_set(address, value)

#endif
