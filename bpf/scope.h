/*
 * Whose hits count. The scope is a bitmap over pids as the tracer's namespace numbers them. Every fork rewrites its
 * child's bit, so it has no capacity to run out of, needs no cleaning, and a reused pid never inherits a place in it.
 */
#pragma once

#include "task.h"

#define MAX_CGROUP_DEPTH 32

static __always_inline struct upid *number_at(const struct pid *pid, __u32 level)
{
	return (struct upid *)((char *)pid + bpf_core_field_offset(struct pid, numbers) +
			       (__u64)level * bpf_core_type_size(struct upid));
}

/* 0 if the tracer's namespace cannot see the task. The helper for this fails in nested namespaces. */
STAGE int pk_visible_id(__u64 task_address)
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

/* The running task's pid, above its tid. It mostly shares the tracer's namespace, and then needs no search. */
STAGE __u64 pk_visible_ids(void)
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
	/* Newer kernels inline this helper, but not the one that gives the ids. */
	const struct task_struct *task = bpf_get_current_task_btf();

	return (struct ids){ task->tgid, task->pid };
}

static __always_inline __u64 *scope_word(__u32 id)
{
	struct pk_scope_bits *bits = element(&scope, 0);

	return bits ? &bits->words[at_most(id / 64, PK_PID_LIMIT / 64 - 1)] : NULL;
}

static __always_inline bool scope_has(__u32 id)
{
	__u64 *word = scope_word(id);

	return word && (*word >> id % 64 & 1);
}

static __always_inline void scope_set(__u32 id, bool is_member)
{
	__u64 *word = scope_word(id);

	if (!word || !id)
		return;
	if (is_member)
		__sync_fetch_and_or(word, 1ULL << id % 64);
	else
		__sync_fetch_and_and(word, ~(1ULL << id % 64));
}

STAGE int pk_in_cgroup(void)
{
	if (!settings.cgroup_id)
		return true;
	/* In a cgroup namespace the tracer cannot know how deep its group lies. */
	for (int level = 0; level < MAX_CGROUP_DEPTH; level++) {
		__u64 id = bpf_get_current_ancestor_cgroup_id(level);

		if (!id || id == settings.cgroup_id)
			return id != 0;
	}
	return false;
}

static __always_inline bool has_scope_bit(struct ids ids)
{
	if (ids.pid == control.tracer_pid)
		return false;
	return settings.scope == PK_SCOPE_ALL || scope_has(settings.scope == PK_SCOPE_THREADS ? ids.tid : ids.pid);
}

/* For the running thread. */
static __always_inline bool in_scope(struct ids ids)
{
	return has_scope_bit(ids) && (!settings.cgroup_id || pk_in_cgroup());
}
