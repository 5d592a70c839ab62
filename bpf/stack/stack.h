/*
 * Takes a hit's stack. Each distinct one is stored once, under a 64-bit hash (stack/id.h) that events and keys carry.
 */
#pragma once

#include "stack/frame_pointers.h"
#include "stack/pinned.h"
#include "stack/python.h"
#include "stack/snapshots.h"

/* At a kernel function's site, this register has the function's address; or 0, at a system call's tracepoint. */
#define TRACED_FUNCTION (PK_KERNEL_RESULT + 1)

static __always_inline bool store_stack(struct scratch *scratch, struct pk_walked_stack *stack)
{
	bool is_hashed = settings.stacks == PK_STACKS_BUILD_ID && !is_for_sleeper(scratch);

	if (!is_hashed)
		pk_hash_stack(scratch);
	__u64 id = stack_id_of(scratch);
	const struct pk_walked_stack *stored = bpf_map_lookup_elem(&stacks, &id);

	if (stored) {
		if (is_hashed)
			replace_if_better(scratch, stack, stored);
		return true;
	}
	long error = bpf_map_update_elem(&stacks, &id, stack, BPF_NOEXIST);

	return !error || (int)error == -EEXIST;
}

/* An exec maps the new program while the registers are still the old one's. It sets start_code last. */
static __always_inline bool is_between_programs(struct task_struct *task)
{
	const struct mm_struct *mm = BPF_CORE_READ(task, mm);

	return mm && !BPF_CORE_READ(mm, start_code);
}

GLOBAL int pk_fill_stack(struct scratch *scratch)
{
	if (!scratch || settings.stacks == PK_STACKS_NONE)
		return 0;
	struct pk_walked_stack *stack = element(&scratch_stacks, scratch->number);
	struct pk_event *event = event_of(scratch);

	if (!stack || !event)
		return 0;
	bool has_user_stack = !task_has_flag(task_of(scratch), PF_KTHREAD) &&
			      kernel_word(user_registers_of(scratch) + REG_IP) &&
			      !is_between_programs(task_of(scratch));

	stack->head.time_ns = bpf_ktime_get_ns();
	stack->head.pid = scratch->pid;
	if (settings.has_python)
		stack->python = has_user_stack ? pk_take_python_stack(scratch) : 0;
	if (lacks_copy(scratch))
		return 0;
	if (settings.stacks == PK_STACKS_SNAPSHOT && has_user_stack) {
		__u64 snapshot = pk_send_snapshot(scratch);

		if (snapshot) {
			set_slot(event, settings.stack_slot, snapshot, false, false);
			return 0;
		}
		COUNT(stacks_degraded);
	}
	if (has_user_stack && !(settings.stacks == PK_STACKS_LEAF && stack->head.kernel_count))
		pk_walk_user_stack(scratch);
	if (lacks_copy(scratch))
		return 0;
	if (store_stack(scratch, stack))
		set_slot(event, settings.stack_slot, stack_id_of(scratch), false, false);
	else
		COUNT(stacks_lost);
	return 0;
}

/*
 * The kernel's unwinder often misses the traced function. At a kretprobe it has left the stack, some kernels' fprobes
 * start from its caller, and on newer kernels it jumps to an fexit trampoline, and so pushes no return address. So its
 * address is put first, and user/symbolize/kernel_stack.c drops it where the unwinder has found it too.
 */
static __always_inline __u16 take_kernel_frames(void *context, const struct scratch *scratch, __u64 *addresses,
						bool unwinds)
{
	const __u64 size = sizeof(*addresses) * (settings.stacks == PK_STACKS_LEAF ? 1 : PROBEKIT_MAX_KERNEL_FRAMES);
	const struct pk_site *site = element(&sites, scratch->site);
	long used;

	if (site && (site->flags & PK_SITE_KERNEL) && scratch->registers[TRACED_FUNCTION]) {
		addresses[0] = scratch->registers[TRACED_FUNCTION];
		used = unwinds ? bpf_get_stack(context, addresses + 1, size - sizeof(*addresses), 0) : 0;
		return 1 + (used > 0 ? used / sizeof(*addresses) : 0);
	}
	used = unwinds ? bpf_get_stack(context, addresses, size, 0) : 0;
	return used > 0 ? used / sizeof(*addresses) : 0;
}

/* bpf_get_stack() needs the program's context, whose type differs by program, so this cannot be a global function. */
static __always_inline void walk_in_kernel(void *context, struct scratch *scratch, bool wants_kernel_frames)
{
	struct probekit_stack *stack = element(&scratch_stacks, scratch->number);

	if (!stack)
		return;
	stack->head.kernel_count = take_kernel_frames(context, scratch, stack->head.kernel, wants_kernel_frames);
	stack->head.user_count = 0;
	if (settings.stacks == PK_STACKS_BUILD_ID)
		take_pinned_frames(context, scratch, stack, !is_between_programs(current_task()));
}
