/*
 * Forks, execs and exits: they update the scope, drop what was stored about a thread or a process, and tell user space.
 */
#pragma once

#include "core/signals.h"
#include "stages/gate.h"
#include "stages/scope.h"
#include "stages/span.h"
#include "stages/state.h"
#include "unfinished.h"

static __always_inline void tell_user_space(enum pk_control_event_kind kind, struct ids ids, __u32 parent)
{
	if (!control.wants_process_events)
		return;
	struct pk_control_event message = { kind, ids.pid, ids.tid, .parent = parent, .time_ns = bpf_ktime_get_ns() };
	struct task_struct *task = current_task();

	if (kind == PK_CONTROL_EXEC)
		message.inode = BPF_CORE_READ(task, mm, exe_file, f_inode, i_ino);
	send_control_event(message);
}

static __always_inline void forget_process(__u32 pid)
{
	forget_goroutines(pid);
	forget_tag_keys(pid);
	if (settings.has_images)
		bpf_map_delete_elem(&image_biases, &pid);
	if (settings.gate_reach == PK_GATE_PROCESS)
		bpf_map_delete_elem(&process_gates, &pid);
}

/* Runs in the parent, before the child can. */
static __always_inline void follow_fork(struct task_struct *task)
{
	struct ids parent = current_ids(), child = { pid_of(task), tid_of(task) };

	/* The tracer starts a child to attach each uprobe, so this is known before any thread can be held. */
	if (settings.has_holds && parent.pid == control.tracer_pid) {
		struct task_struct *tracer = current_task();

		control.tracer_process = (__u64)BPF_CORE_READ(tracer, signal);
	}
	if (settings.scope == PK_SCOPE_THREADS)
		scope_set(child.tid, false);
	if (child.pid != child.tid || !child.pid)
		return;
	/* For the whole machine or a cgroup the bits decide nothing, but still mark a command's descendants. */
	if (settings.scope != PK_SCOPE_THREADS)
		scope_set(child.pid,
			  settings.follows_children && parent.pid != control.tracer_pid && scope_has(parent.pid));
	/* A pinned trace can outlive a command that was killed before its exec, whose pid is then reused. */
	if (child.pid == control.launched_pid)
		control.launched_pid = 0;
	forget_process(child.pid);
	const void *biases = settings.has_images ? bpf_map_lookup_elem(&image_biases, &parent.pid) : NULL;

	if (biases)
		bpf_map_update_elem(&image_biases, &child.pid, biases, BPF_ANY);
	if (in_scope(child))
		tell_user_space(PK_CONTROL_FORK, child, parent.pid);
}

static __always_inline void drop_spans(struct ids ids, bool is_exec, bool is_last)
{
	/* Once the trace has stopped, user space reports all that were open at that moment. */
	if (!settings.has_spans || (settings.unfinished && !control.is_live))
		return;
	if (settings.unfinished)
		note_departures(ids, is_exec, is_last);
	struct scratch *scratch = claim_scratch(0, ids);

	if (scratch) {
		pk_drop_thread_spans(scratch, is_exec, is_last);
		report_abandoned(scratch);
		release_scratch(scratch);
	}
}

/* The old program's state is gone, but a gate that a kernel probe opened is about the task, and stays. */
static __always_inline void reset_thread(struct thread *thread, __u32 pid)
{
	if (!thread->within_is_kernel)
		leave_within(thread, pid);
	if (!thread->switched_by_kernel)
		thread->gate.is_flipped = false;
	thread->phase_count = thread->phases_dropped = 0;
	for (int i = 0; i < PK_MAX_MARKS; i++)
		thread->marks[i].state = MARK_NONE;
}

static __always_inline void follow_exec(void)
{
	struct ids ids = current_ids();
	struct thread *thread = tracks_threads() ? find_thread() : NULL;

	if (ids.pid && ids.pid == control.launched_pid) {
		control.launched_pid = 0;
		scope_set(ids.pid, true);
		return;
	}
	if (thread)
		reset_thread(thread, ids.pid);
	forget_goroutines(ids.pid);
	forget_tag_keys(ids.pid);
	if (settings.has_images)
		bpf_map_delete_elem(&image_biases, &ids.pid);
	if (!in_scope(ids))
		return;
	drop_spans(ids, true, true);
	tell_user_space(PK_CONTROL_EXEC, ids, 0);
}

/* A pinned trace goes on, however its tracer ends. Until here, the tracer's own last calls stay out of scope. */
static __always_inline void outlive_tracer(void)
{
	control.is_detached = true;
	control.wants_process_events = false;
	control.tracer_pid = -1;
}

static __always_inline void follow_exit(void)
{
	struct ids ids = current_ids();
	struct thread *thread = tracks_threads() ? find_thread() : NULL;
	struct task_struct *task = current_task();
	bool is_last = BPF_CORE_READ(task, signal, live.counter) == 0;

	if (thread) {
		__u64 key = (__u64)task;

		leave_within(thread, ids.pid);
		bpf_map_delete_elem(&threads, &key);
	}
	if (is_last)
		forget_process(ids.pid);
	if (is_last && ids.pid == control.tracer_pid)
		outlive_tracer();
	if (settings.scope != PK_SCOPE_THREADS && !in_scope(ids))
		return;
	drop_spans(ids, false, is_last);
	if (is_last)
		tell_user_space(PK_CONTROL_EXIT, ids, 0);
	else if (!(BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT) &&
		 task_has_flag(BPF_CORE_READ(task, group_leader), PF_EXITING))
		tell_user_space(is_ended_by_exec() ? PK_CONTROL_THREAD_REPLACED : PK_CONTROL_THREAD_EXIT, ids, 0);
}
