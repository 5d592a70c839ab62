/* The signals of a task, and whether a process is stopped. */
#pragma once

#include "core/task.h"

#define SIGKILL_BIT (1ULL << (9 - 1))
#define SIGNAL_STOP_STOPPED 0x1
#define JOBCTL_STOP_PENDING (1UL << 17)
#define JOBCTL_TRAP_FREEZE (1UL << 23)

typedef struct {
	unsigned long sig[1];
} sigset_t;

struct sigpending {
	sigset_t signal;
} RELOCATED;

struct signal_struct___signals {
	struct sigpending shared_pending;
	struct task_struct *group_exec_task;
} RELOCATED;

struct task_struct___signals {
	struct signal_struct___signals *signal;
	struct sigpending pending;
	sigset_t blocked;
	unsigned long jobctl;
} RELOCATED;

static __always_inline struct task_struct___signals *current_signals(void)
{
	return (struct task_struct___signals *)current_task();
}

/* Those sent to this thread, and those sent to its process. */
static __always_inline __u64 pending_signals(void)
{
	struct task_struct___signals *task = current_signals();
	struct signal_struct___signals *shared = BPF_CORE_READ(task, signal);

	return kernel_word(&task->pending.signal) | kernel_word(&shared->shared_pending.signal);
}

/*
 * The kernel's complete_signal() turns any signal that ends a process without a core into a SIGKILL for each thread.
 * A SIGKILL that is sent to the process is in the shared set a moment before that.
 */
static __always_inline bool is_being_killed(void)
{
	return pending_signals() & SIGKILL_BIT;
}

/* Or a request to stop or freeze. TIF_SIGPENDING would say the same, but its bit differs between kernels. */
static __always_inline bool has_pending_signal(void)
{
	struct task_struct___signals *task = current_signals();

	return (pending_signals() & ~kernel_word(&task->blocked)) ||
	       (BPF_CORE_READ(task, jobctl) & (JOBCTL_STOP_PENDING | JOBCTL_TRAP_FREEZE));
}

/* Whether another thread's exec is ending this one, in the kernel's de_thread(). */
static __always_inline bool is_ended_by_exec(void)
{
	struct task_struct___signals *task = current_signals();

	return BPF_CORE_READ(task, signal, group_exec_task) != NULL;
}

static __always_inline bool is_process_stopped(struct signal_struct *process)
{
	return BPF_CORE_READ(process, flags) & SIGNAL_STOP_STOPPED;
}
