/* A task's pid and tid, as the tracer's pid namespace numbers them. */
#pragma once

#include "core/task.h"

static __always_inline struct upid *number_at(const struct pid *pid, __u32 level)
{
	return (struct upid *)((char *)pid + bpf_core_field_offset(struct pid, numbers) +
			       (__u64)level * bpf_core_type_size(struct upid));
}

/*
 * The task's tid, or 0 if the tracer's namespace cannot see it. bpf_get_ns_current_pid_tgid() will not do, as it fails
 * for a task in a namespace below the one asked about.
 */
GLOBAL int pk_visible_id(__u64 task_address)
{
	if (!settings.pid_namespace)
		return 0;
	struct task_struct *task = (struct task_struct *)task_address;
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u64 deepest = at_most(BPF_CORE_READ(pid, level), MAX_PID_NS_LEVEL);

	for (__u64 level = 0; level <= deepest; level++) {
		struct upid *number = number_at(pid, level);

		if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

static __always_inline __u32 tid_of(struct task_struct *task)
{
	return settings.pid_namespace ? pk_visible_id((__u64)task) : BPF_CORE_READ(task, pid);
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
	return settings.pid_namespace ? pk_visible_id((__u64)BPF_CORE_READ(task, group_leader))
				      : BPF_CORE_READ(task, tgid);
}

struct ids {
	__u32 pid, tid;
};

/*
 * The running task's pid in the high half, and its tid in the low. Most tasks are in the tracer's own namespace, and
 * need no search.
 */
GLOBAL __u64 pk_visible_ids(void)
{
	if (!settings.pid_namespace)
		return 0;
	const struct task_struct *task = bpf_get_current_task_btf();
	__u32 level = at_most(task->thread_pid->level, MAX_PID_NS_LEVEL);
	struct upid *own = number_at(task->thread_pid, level);

	if (BPF_CORE_READ(own, ns, ns.inum) != settings.pid_namespace)
		return (__u64)pid_of(current_task()) << 32 | tid_of(current_task());
	struct upid *leader = number_at(task->group_leader->thread_pid, level);
	__u32 tid = BPF_CORE_READ(own, nr), pid = task->pid == task->tgid ? tid : BPF_CORE_READ(leader, nr);

	return (__u64)pid << 32 | tid;
}

static __always_inline struct ids current_ids(void)
{
	if (settings.pid_namespace) {
		__u64 both = pk_visible_ids();

		return (struct ids){ both >> 32, (__u32)both };
	}
	/* Newer kernels inline this helper, but not bpf_get_current_pid_tgid(). */
	const struct task_struct *task = bpf_get_current_task_btf();

	return (struct ids){ task->tgid, task->pid };
}
