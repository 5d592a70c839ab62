/*
 * Lists the threads that are already off the CPU when a trace begins. No context switch will tell of their waits, so
 * user space starts one for each (core/sleeper.h). Watchpoints need the running threads listed too.
 */
#pragma once

#include "core/scratch.h"
#include "stages/scope.h"

/* The threads that were off the CPU when the trace began, by tid. */
HASH(sleepers, __u32, struct pk_sleeper);

static __always_inline bool is_on_cpu(struct task_struct *task)
{
	/* Without SMP, only the tracer is running. */
	return bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

static __always_inline __u64 switches_of(struct task_struct *task)
{
	return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

/* The task may have exited, and its memory been reused for another. Then the tid differs. */
static __always_inline bool is_still_off_cpu(const struct pk_sleeper *sleeper)
{
	struct task_struct *task = (struct task_struct *)sleeper->task;

	return tid_of(task) == sleeper->tid && switches_of(task) == sleeper->switches && !is_on_cpu(task);
}

struct task_walk {
	struct scratch *scratch;
};

#define TASK_AT(link, field) ((struct task_struct *)((__u64)(link)-bpf_core_field_offset(struct task_struct, field)))

static __always_inline __u64 next_link(__u64 address)
{
	struct list_head *link = (struct list_head *)address;

	return (__u64)BPF_CORE_READ(link, next);
}

static __always_inline void note_if_wanted(struct task_struct *task, enum pk_task_list wanted)
{
	struct pk_sleeper sleeper = { (__u64)task, switches_of(task), pid_of(task), tid_of(task) };

	if (!sleeper.tid || task_has_flag(task, PF_EXITING) || (wanted == PK_LIST_SLEEPERS && is_on_cpu(task)) ||
	    (wanted != PK_LIST_ALL && !has_scope_bit((struct ids){ sleeper.pid, sleeper.tid })))
		return;
	if (bpf_map_update_elem(&sleepers, &sleeper.tid, &sleeper, BPF_ANY))
		COUNT(untracked);
}

/* The kernel links all processes in a circular list, and each process's threads in another. */
static long visit_next_task(__u32 step __attribute__((unused)), struct task_walk *walk)
{
	struct task_list_scratch *at = &walk->scratch->task_list;
	struct task_struct *leader = TASK_AT(at->process, tasks), *self = current_task();
	__u64 head = (__u64)BPF_CORE_READ(leader, signal) + bpf_core_field_offset(struct signal_struct, thread_head);

	at->thread = next_link(at->thread ?: head);
	if (at->thread && at->thread != head) {
		note_if_wanted(TASK_AT(at->thread, thread_node), at->wanted);
		return 0;
	}
	at->thread = 0;
	at->process = next_link(at->process);
	leader = TASK_AT(at->process, tasks);
	return !at->process || leader == BPF_CORE_READ(self, group_leader) ? 1 : 0;
}

/* Goes once round all tasks, from the tracer's own. Linux 6.1 has no way to find one by its tid. */
static __always_inline void find_sleepers(struct scratch *scratch, enum pk_task_list wanted)
{
	struct task_struct *self = current_task();
	struct task_walk walk = { scratch };

	scratch->task_list.process =
		(__u64)BPF_CORE_READ(self, group_leader) + bpf_core_field_offset(struct task_struct, tasks);
	scratch->task_list.thread = 0;
	scratch->task_list.wanted = wanted;
	bpf_loop(2 * PK_PID_LIMIT, visit_next_task, &walk, 0);
}
