/*
 * Which task a hit is about. That is the running one, except for a sleeper: a thread that was already off the CPU when
 * the trace began. The tracer runs the driver for each sleeper, in the tracer's own context. bpf_probe_read_user() can
 * read only the running process's memory, so BPF names the pages that it lacks in control.wanted_copy; the tracer
 * copies them into its own memory, and runs it again. See user/attach/sleepers.c.
 */
#pragma once

#include "core/scratch.h"

/* From a page's address plus a number of pages, to where the tracer has copied them. */
HASH(copies, __u64, __u64);

static __always_inline bool is_for_sleeper(const struct scratch *scratch)
{
	return (settings.has_off_cpu || settings.cell_count || settings.has_subjects) && scratch->sleeper;
}

static __always_inline bool lacks_copy(const struct scratch *scratch)
{
	return is_for_sleeper(scratch) && control.wanted_copy;
}

static __always_inline struct task_struct *task_of(const struct scratch *scratch)
{
	return is_for_sleeper(scratch) ? (struct task_struct *)scratch->sleeper : current_task();
}

static __always_inline const __u64 *user_registers_of(const struct scratch *scratch)
{
	return is_for_sleeper(scratch) ? (const __u64 *)scratch->sleeper_registers : user_registers();
}

/*
 * Makes the hit one of the sleeper's. Its user registers are at the same offset in its kernel stack as ours are in
 * ours.
 */
static __always_inline void act_for_sleeper(struct scratch *scratch, struct task_struct *sleeper)
{
	struct task_struct *tracer = current_task();
	const __u64 *own = user_registers();
	/* Read back from memory, a pointer is a number that the verifier lets us subtract from. */
	__u64 place = kernel_word(&own) - (__u64)BPF_CORE_READ(tracer, stack);

	scratch->sleeper = (__u64)sleeper;
	scratch->sleeper_registers = (__u64)BPF_CORE_READ(sleeper, stack) + place;
}

/* Where to read these bytes of the hit's user memory. */
static __always_inline const void *user_memory(const struct scratch *scratch, __u64 address, __u64 size)
{
	if (settings.repeats_waits)
		((struct scratch *)scratch)->load_log.read_count++;
	if (!is_for_sleeper(scratch))
		return (const void *)address;
	__u64 offset = address % PK_PAGE_SIZE;
	__u64 pages = address - offset + (offset + size + PK_PAGE_SIZE - 1) / PK_PAGE_SIZE;
	__u64 *copy = bpf_map_lookup_elem(&copies, &pages);

	if (!copy) {
		control.wanted_copy = pages;
		return NULL;
	}
	__u64 start = *copy & ~PK_COPY_WAS_USED;

	*copy |= PK_COPY_WAS_USED;
	return start ? (const void *)(start + offset) : NULL;
}

static __always_inline __u32 cpu_of(const struct scratch *scratch)
{
	struct task_struct *task = (struct task_struct *)scratch->sleeper;

	return is_for_sleeper(scratch) ? BPF_CORE_READ(task, thread_info.cpu) : bpf_get_smp_processor_id();
}

static __always_inline __u32 uid_of(const struct scratch *scratch)
{
	struct task_struct *task = (struct task_struct *)scratch->sleeper;

	return is_for_sleeper(scratch) ? BPF_CORE_READ(task, cred, uid.val) : (__u32)bpf_get_current_uid_gid();
}
