/*
 * Whose hit it is. That is the running thread's, except for a wait that began before the trace did. For that, the
 * tracer runs the pipeline in its own context and names the sleeper. BPF can read only the running process's memory,
 * so it asks the tracer for a copy of what it lacks, and is run again. See user/attach/sleepers.c.
 */
#pragma once

#include "frame.h"

/* From a page's address plus a number of pages, to where the tracer has copied them. */
HASH(copies, __u64, __u64);

static __always_inline bool is_for_sleeper(const struct frame *frame)
{
	return settings.has_off_cpu && frame->sleeper;
}

static __always_inline bool lacks_copy(const struct frame *frame)
{
	return is_for_sleeper(frame) && control.wanted_copy;
}

static __always_inline struct task_struct *task_of(const struct frame *frame)
{
	return is_for_sleeper(frame) ? (struct task_struct *)frame->sleeper : current_task();
}

static __always_inline const __u64 *user_registers_of(const struct frame *frame)
{
	return is_for_sleeper(frame) ? (const __u64 *)frame->sleeper_registers : user_registers();
}

/* User registers are at the same place in every kernel stack. */
static __always_inline void stand_in_for(struct frame *frame, struct task_struct *sleeper)
{
	struct task_struct *tracer = current_task();
	const __u64 *own = user_registers();
	/* Read back from memory, a pointer is a number that the verifier lets us subtract from. */
	__u64 place = kernel_word(&own) - (__u64)BPF_CORE_READ(tracer, stack);

	frame->sleeper = (__u64)sleeper;
	frame->sleeper_registers = (__u64)BPF_CORE_READ(sleeper, stack) + place;
}

/* Where to read these bytes of the hit's user memory. */
static __always_inline const void *user_memory(const struct frame *frame, __u64 address, __u64 size)
{
	if (!is_for_sleeper(frame))
		return (const void *)address;
	__u64 offset = address % PK_PAGE_SIZE;
	__u64 pages = address - offset + (offset + size + PK_PAGE_SIZE - 1) / PK_PAGE_SIZE;
	const __u64 *copy = bpf_map_lookup_elem(&copies, &pages);

	if (!copy)
		control.wanted_copy = pages;
	return copy && *copy ? (const void *)(*copy + offset) : NULL;
}

static __always_inline __u32 cpu_of(const struct frame *frame)
{
	struct task_struct *task = (struct task_struct *)frame->sleeper;

	return is_for_sleeper(frame) ? BPF_CORE_READ(task, thread_info.cpu) : bpf_get_smp_processor_id();
}

static __always_inline __u32 uid_of(const struct frame *frame)
{
	struct task_struct *task = (struct task_struct *)frame->sleeper;

	return is_for_sleeper(frame) ? BPF_CORE_READ(task, cred, uid.val) : (__u32)bpf_get_current_uid_gid();
}
