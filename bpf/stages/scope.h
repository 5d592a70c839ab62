/*
 * The scope stage: decides whose hits count. The scope is a bitmap over all pids, as the tracer's namespace numbers
 * them. Every fork rewrites its child's bit, so the map never fills, needs no cleaning, and a reused pid never inherits
 * a place in it.
 */
#pragma once

#include "core/ids.h"
#include "stages/scope/open_calls.h"

#define MAX_CGROUP_DEPTH 32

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

GLOBAL int pk_in_cgroup(void)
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

/* The same for another task, which no helper tells of. */
GLOBAL int pk_task_in_cgroup(__u64 task_address)
{
	if (!settings.cgroup_id)
		return true;
	struct task_struct *task = (struct task_struct *)task_address;
	struct cgroup *group = BPF_CORE_READ(task, cgroups, dfl_cgrp);

	for (int level = 0; level < MAX_CGROUP_DEPTH && group; level++) {
		if (BPF_CORE_READ(group, kn, id) == settings.cgroup_id)
			return true;
		group = BPF_CORE_READ(group, self.parent, cgroup);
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
