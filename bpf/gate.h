/* Gates. A hit counts while the switch (--start, --stop) is open and a thread is within the --within function. */
#pragma once

#include "pending_returns.h"
#include "thread.h"

/* Farther than this, a stack pointer is taken to be on another stack: a signal handler's or a coroutine's. */
#define SAME_STACK_REACH (64 * 1024)
/* An i386 function that returns a struct pops one argument itself. */
#define CALLEE_POPPED 4
/* Go's stacks move, so its depths are measured from the stack's top and placed here, above any real address. */
#define GO_DEPTH_BASE (1ULL << 62)

HASH(process_gates, __u32, struct pk_gate);

static __always_inline struct pk_gate *shared_gate(__u32 pid, bool may_add)
{
	struct pk_gate closed = { 0 };

	if (settings.gate_reach == PK_GATE_GLOBAL)
		return &control.gate;
	if (may_add && bpf_map_update_elem(&process_gates, &pid, &closed, BPF_NOEXIST) == -E2BIG)
		COUNT(untracked);
	return bpf_map_lookup_elem(&process_gates, &pid);
}

static __always_inline struct pk_gate *gate_of(struct thread *thread, __u32 pid, bool may_add)
{
	if (settings.gate_reach == PK_GATE_THREAD)
		return thread ? &thread->gate : NULL;
	return shared_gate(pid, may_add);
}

static __always_inline void leave_within(struct thread *thread, __u32 pid)
{
	struct pk_gate *gate = gate_of(thread, pid, false);

	if (thread->within_depth && gate)
		__sync_fetch_and_add(&gate->threads_within, -1);
	thread->within_depth = 0;
}

static __always_inline void flip_switch(struct pk_gate *gate, __u32 roles)
{
	bool is_open = gate->is_flipped != settings.switch_starts_open;
	/* A probe that is both the start and the stop toggles. */
	bool opens = (roles & PK_ROLE_GATE_START) && !(is_open && (roles & PK_ROLE_GATE_STOP));

	gate->is_flipped = opens != settings.switch_starts_open;
}

/* 0 if it cannot be read, as for Go, whose depth is no address, and where a call pushes nothing. */
static __always_inline __u32 return_address_at(__u64 depth)
{
	__u32 low_half = 0;

	if (RETURN_ADDRESS_SIZE && depth < GO_DEPTH_BASE / 2)
		bpf_probe_read_user(&low_half, sizeof(low_half), (const void *)depth);
	return low_half;
}

/* Only the outermost call matters, so recursion needs no count, and a skipped return cannot unbalance one. */
static __always_inline void pass_within(struct frame *frame, const struct pk_site *site, struct thread *thread,
					struct pk_gate *gate)
{
	bool is_kernel = site->flags & PK_SITE_KERNEL;
	/* Kernel code moves between a task's stack and an interrupt's, so its depths have no order. To kprobes,
	 * a function and the one that it ends by jumping to have the same depth. */
	bool is_outermost = is_kernel ? frame->depth == thread->within_depth && site->address == thread->within_function
				      : thread->within_is_kernel || frame->depth >= thread->within_depth;

	if (site->roles & PK_ROLE_WITHIN_LEAVE) {
		frame->ends_root = thread->within_depth && is_outermost;
		if (frame->ends_root)
			leave_within(thread, frame->pid);
	} else if (!thread->within_depth || is_outermost) {
		if (!thread->within_depth)
			__sync_fetch_and_add(&gate->threads_within, 1);
		thread->within_depth = frame->depth;
		thread->within_return = is_kernel ? 0 : return_address_at(frame->depth);
		thread->within_function = site->address;
		thread->within_is_kernel = is_kernel;
	}
}

STAGE int pk_move_gates(struct frame *frame, struct pk_site *site)
{
	if (!frame || !site || (!settings.has_switch && !settings.has_within))
		return 0;
	struct thread *thread = tracked_thread();
	struct pk_gate *gate = gate_of(thread, frame->pid, true);

	if (!thread || !gate)
		return 0;
	if (settings.has_switch && (site->roles & (PK_ROLE_GATE_START | PK_ROLE_GATE_STOP))) {
		flip_switch(gate, site->roles);
		thread->switched_by_kernel = site->flags & PK_SITE_KERNEL;
	}
	if (settings.has_within && (site->roles & (PK_ROLE_WITHIN_ENTER | PK_ROLE_WITHIN_LEAVE)))
		pass_within(frame, site, thread, gate);
	return 0;
}

/* The trampoline's own code writes over the return address, just before the return is seen. */
static __always_inline bool has_lost_return_address(const struct thread *thread)
{
	__u32 found = return_address_at(thread->within_depth);

	if (!thread->within_return || !found || found == thread->within_return)
		return false;
	__u64 trampoline = return_trampoline();

	return found != (__u32)trampoline && kernel_word(user_registers() + REG_IP) - trampoline >= PK_PAGE_SIZE;
}

/*
 * A longjmp or an exception leaves the function without returning. Then the stack is shallower than its frame, or a
 * later call has put another return address there.
 */
static __always_inline bool has_escaped(const struct thread *thread)
{
	if (!thread->within_depth || thread->within_is_kernel)
		return false;
	__u64 above = kernel_word(user_registers() + REG_SP) - thread->within_depth;

	return (above > RETURN_ADDRESS_SIZE + CALLEE_POPPED && above < SAME_STACK_REACH) ||
	       has_lost_return_address(thread);
}

STAGE int pk_gate_is_open(__u32 pid)
{
	if (!settings.has_switch && !settings.has_within)
		return true;
	struct thread *thread = known_thread();

	if (settings.has_within && thread && has_escaped(thread))
		leave_within(thread, pid);
	struct pk_gate *gate = gate_of(thread, pid, false);

	if (settings.has_within && !(gate && gate->threads_within))
		return false;
	return !settings.has_switch || (gate && gate->is_flipped) != settings.switch_starts_open;
}
