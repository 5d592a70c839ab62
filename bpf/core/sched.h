/* The values `sched` and `syscall` of a profile. */
#pragma once

#include "core/sleeper.h"

/* `state` is a task's. The kernel's idle workers sleep uninterruptibly, but wait for no I/O. */
static __always_inline enum pk_sched sched_of_state(__u32 state)
{
	if (!state || (state & TASK_WAKING))
		return PK_RUNNABLE;
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE ? PK_IO : PK_SLEEPING;
}

static __always_inline enum pk_sched sched_off_cpu(struct task_struct *task)
{
	return sched_of_state(BPF_CORE_READ(task, __state));
}

/* The kernel saves -1 as the number when it is entered by an interrupt or a fault. */
static __always_inline __s32 syscall_of(const struct scratch *scratch)
{
	const __u64 *registers = user_registers_of(scratch);
	__s32 number = (__s32)kernel_word(registers + REG_SYSCALL_NUMBER);

	if (number < 0 || !kernel_word(registers + REG_IP) || task_has_flag(task_of(scratch), PF_KTHREAD))
		return PK_NO_SYSCALL;
	return is_32_bit_syscall(task_of(scratch)) ? PK_32_BIT_SYSCALL : number;
}

static __always_inline void note_sched(struct scratch *scratch, enum pk_sched sched)
{
	scratch->registers[PK_SCHED_REGISTER] = sched;
	if (settings.reads_syscall)
		scratch->registers[PK_SYSCALL_REGISTER] = (__u32)syscall_of(scratch);
}
