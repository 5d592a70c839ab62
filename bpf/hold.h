/*
 * A hold keeps a thread at a probe until user space has attached to the code that its process has just loaded. The
 * thread sends a control event with a ticket, and loops in its sleepable uprobe program until that ticket is released.
 *
 * SIGSTOP would show to the parent, and would stay if the tracer were killed; ptrace would route every signal through
 * the tracer. Waiting here is invisible, and ends by itself: at a deadline, for a signal, or when the tracer is stopped
 * or gone. User space warns of each hold that was cut short.
 */
#pragma once

#include "core/ids.h"
#include "core/signals.h"

#define MAX_HOLD_NS 5000000000ULL
/*
 * A pending signal ends a hold only after this long. Most holds are shorter, so a program with a timer loses no hits.
 */
#define GRACE_NS 100000000ULL
#define MAX_HOLD_STEPS (1 << 23)
#define MAX_HOLD_ROUNDS 8

struct hold {
	__u64 start_ns, stack_address;
	__u32 ticket;
};

static __always_inline bool is_released(const struct hold *hold)
{
	const volatile struct pk_control *shared = &control;

	return !shared->is_live || shared->is_detached ||
	       (__s32)(shared->released_tickets[hold->ticket % PK_HOLD_SLOTS] - hold->ticket) >= 0;
}

/* Gives 1 when the hold is over. */
static long wait_a_little(__u32 step __attribute__((unused)), struct hold *hold)
{
	char byte;

	/* BPF cannot sleep on request, but this call lets the scheduler in, so the tracer runs even on one CPU. */
	bpf_copy_from_user_task(&byte, sizeof(byte), (const void *)hold->stack_address, bpf_get_current_task_btf(), 0);
	__u64 now = bpf_ktime_get_ns(), early_end = *(const volatile __u64 *)&control.holds_end_ns;

	if (is_released(hold) || is_being_killed() || (early_end && now > early_end))
		return 1;
	if (now - hold->start_ns < GRACE_NS)
		return 0;
	if (now - hold->start_ns > MAX_HOLD_NS || is_process_stopped((struct signal_struct *)control.tracer_process)) {
		/* Until the tracer answers again, later loads do not wait for it at all. */
		control.holds_are_off = true;
		return 1;
	}
	return has_pending_signal() ? 1 : 0;
}

static __always_inline void hold_thread(struct ids ids, __u32 site, __u64 stack_address)
{
	struct hold hold = { bpf_ktime_get_ns(), stack_address, __sync_fetch_and_add(&control.last_ticket, 1) + 1 };
	struct pk_control_event message = {
		PK_CONTROL_HOLD,       ids.pid,	    ids.tid, .cpu = bpf_get_smp_processor_id(),
		.ticket = hold.ticket, .site = site
	};

	if (control.is_detached) {
		COUNT(unprepared);
		return;
	}
	if (send_control_event(message) && !control.holds_are_off)
		for (int round = 0; round < MAX_HOLD_ROUNDS; round++)
			if (bpf_loop(MAX_HOLD_STEPS, wait_a_little, &hold, 0) < MAX_HOLD_STEPS)
				break;
	/* A thread that is being killed runs no more code, so it has no hits to miss. */
	if (!is_released(&hold) && !is_being_killed())
		__sync_fetch_and_add(&control.holds_cut_short, 1);
}
