/* The exact --wall: each stay off the CPU is a span, from one context switch to another. */
#pragma once

#include "repeated_waits.h"

/*
 * Starts the wait of a thread that has been off the CPU since before the trace. This runs in the tracer's context, so
 * the thread's kernel stack is out of reach. If it lacks some of the thread's memory it gives up, and is run again.
 */
static __always_inline void start_sleepers_wait(struct scratch *scratch, const struct pk_sleeper *sleeper, __u64 since)
{
	struct hit hit = { .site = element(&sites, settings.off_cpu_site), .scratch = scratch };
	struct probekit_stack_head *stack = element(&scratch_stacks, scratch->number);
	struct pk_event *event = event_of(scratch);

	note_sched(scratch, sched_off_cpu(task_of(scratch)));
	if (!hit.site || !event || !build_event(&hit, PK_VARIANT_FULL, event) || lacks_copy(scratch))
		return;
	if (settings.stacks != PK_STACKS_NONE && stack) {
		stack->kernel_count = 0;
		stack->user_count = 0;
		pk_fill_stack(scratch);
	}
	if (lacks_copy(scratch) || !is_still_off_cpu(sleeper))
		return;
	/* A thread that has run meanwhile has started a wait of its own, or is running. */
	if (start_wait(scratch, since, BPF_NOEXIST) && is_on_cpu(task_of(scratch)))
		drop_wait(sleeper->tid);
}

/* Accounts for a thread's wait up to now. User space asks for that too, for the waits that are not over. */
GLOBAL int pk_account_wait(__u32 tid, __u64 now, __u32 goes_on)
{
	struct pk_span *wait = settings.has_off_cpu ? find_wait(tid) : NULL;

	if (!wait)
		return 0;
	struct hit hit = { .site = element(&sites, settings.off_cpu_site),
			   .scratch = claim_scratch(settings.off_cpu_site, (struct ids){ 0, tid }) };

	if (hit.scratch) {
		struct pk_event *event = event_of(hit.scratch);

		if (hit.site && event && take_wait(hit.scratch, event, wait, now, goes_on))
			finish_span(&hit, PK_VARIANT_FULL, event, now, false);
		release_scratch(hit.scratch);
	}
	if (!goes_on)
		drop_wait(tid);
	return 0;
}

/* A wakeup ends a sleep, and what follows is a wait for a CPU. */
static __always_inline void split_wait(__u32 tid)
{
	struct pk_span *wait = find_wait(tid);
	struct pk_event *stored = wait ? event_in(wait) : NULL;

	if (!stored || *slot_in(stored, settings.sched_slot) == PK_RUNNABLE)
		return;
	pk_account_wait(tid, bpf_ktime_get_ns(), true);
	*slot_in(stored, settings.sched_slot) = PK_RUNNABLE;
	stored->flags &= ~PK_EVENT_WAS_COUNTED;
}

static __always_inline void end_wait(__u32 tid, __u64 now)
{
	struct pk_wait_memos *memos = find_wait_memos(tid);

	if (memos)
		memos->is_waiting = false;
	if (!memos || !time_repeated_wait(memos, now, false))
		pk_account_wait(tid, now, false);
}

static __always_inline void flush_wait(__u32 tid, __u64 now)
{
	struct pk_wait_memos *memos = find_wait_memos(tid);

	if (memos) {
		time_repeated_wait(memos, now, true);
		account_memos(tid, false);
	}
	pk_account_wait(tid, now, true);
}

/* For the running thread. Gives whether the stages must run. */
static __always_inline bool needs_new_wait(__u32 tid, __u64 now)
{
	struct pk_wait_memos *memos = find_wait_memos(tid);
	struct task_struct *task = bpf_get_current_task_btf();

	/*
	 * Some kernels now and then skip the switch that gives a thread the CPU. Its wait is then still open, and ended
	 * when the scheduler says that this turn began.
	 */
	if (!memos || memos->is_waiting)
		end_wait(tid, now - (task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime));
	if (memos)
		memos->is_waiting = true;
	if (!(task->flags & PF_EXITING))
		return !memos || !repeat_wait(memos, task, now);
	if (memos)
		account_memos(tid, true);
	return false;
}

/*
 * Interrupts are off, so a sample that falls due in here is charged to the next thread. One timestamp, taken first,
 * both ends that thread's wait and starts this one's; with a later one, the time that we take here would be missing
 * from this thread's total. The arguments are sched_switch's: whether it is a preemption, the two tasks, and the first
 * one's state.
 */
static __always_inline void switch_threads(__u64 *arguments)
{
	if (!control.is_live)
		return;
	__u64 now = bpf_ktime_get_ns();
	__u32 next = tid_of((struct task_struct *)arguments[2]);
	struct hit hit = { current_ids(), .is_in_scope = true };

	if (next)
		end_wait(next, now);
	if (!hit.ids.tid || !in_scope(hit.ids) || !needs_new_wait(hit.ids.tid, now) ||
	    !claim_hit(&hit, settings.off_cpu_site))
		return;
	hit.scratch->switch_ns = now;
	hit.scratch->load_log.read_count = hit.scratch->load_log.load_count = 0;
	/* A thread that is preempted on its way to sleep stays runnable, whatever its state. */
	note_sched(hit.scratch, (__u8)arguments[0] ? PK_RUNNABLE : sched_of_state(arguments[3]));
	/* The innermost kernel frame of every wait is the scheduler's, which tells nothing. */
	run_stages_keeping_scratch(&hit, PK_VARIANT_FULL, arguments, settings.stacks != PK_STACKS_LEAF);
	if (settings.repeats_waits)
		make_wait_memo(hit.ids.tid, &hit.scratch->load_log, now);
	release_scratch(hit.scratch);
}
