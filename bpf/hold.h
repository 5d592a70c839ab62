/*
 * Keeps a thread at a probe until user space has attached to the code that its process has just loaded.
 *
 * SIGSTOP would show to the parent, and would stay if the tracer were killed; ptrace would route every signal through
 * the tracer. Waiting here is invisible, and ends by itself.
 */
#pragma once

#include "scope.h"

#define MAX_HOLD_NS 5000000000ULL
#define MAX_HOLD_STEPS (1 << 23)
#define MAX_HOLD_ROUNDS 8

struct hold {
	__u64 deadline_ns, stack_address;
	__u32 ticket;
};

static __always_inline bool is_released(const struct hold *hold)
{
	const volatile struct pk_control *shared = &control;

	return !shared->is_live || shared->is_detached ||
	       (__s32)(shared->released_tickets[hold->ticket % PK_HOLD_SLOTS] - hold->ticket) >= 0;
}

static long wait_a_little(__u32 step __attribute__((unused)), struct hold *hold)
{
	char byte;

	/* BPF cannot sleep on request, but this call lets the scheduler in, so the tracer runs even on one CPU. */
	bpf_copy_from_user_task(&byte, sizeof(byte), (const void *)hold->stack_address, bpf_get_current_task_btf(), 0);
	__u64 now = bpf_ktime_get_ns(), early_end = *(const volatile __u64 *)&control.holds_end_ns;

	return is_released(hold) || now > hold->deadline_ns || (early_end && now > early_end) ? 1 : 0;
}

static __always_inline void hold_thread(struct ids ids, __u32 site, __u64 stack_address)
{
	struct hold hold = { bpf_ktime_get_ns() + MAX_HOLD_NS, stack_address,
			     __sync_fetch_and_add(&control.last_ticket, 1) + 1 };
	struct pk_notice notice = { PK_NOTICE_HOLD, ids.pid, ids.tid, .ticket = hold.ticket, .site = site };

	if (control.is_detached) {
		COUNT(unprepared);
		return;
	}
	if (notify(notice) && !control.holds_are_off)
		for (int round = 0; round < MAX_HOLD_ROUNDS; round++)
			if (bpf_loop(MAX_HOLD_STEPS, wait_a_little, &hold, 0) < MAX_HOLD_STEPS)
				break;
	if (!is_released(&hold)) {
		/* A tracer that has been suspended must not stall every later load as well. */
		control.holds_are_off = true;
		__sync_fetch_and_add(&control.holds_expired, 1);
	}
}
