/*
 * Takes a hit's stack. Each distinct one is stored once, under a 64-bit hash (stack/id.h) that events and keys carry.
 */
#pragma once

#include "stack/frame_pointers.h"
#include "stack/pinned.h"
#include "stack/python.h"
#include "stack/snapshots.h"
#include "stack/table/walk.h"

/* At a kernel function's site, this register has the function's address; or 0, at a system call's tracepoint. */
#define TRACED_FUNCTION (PK_KERNEL_RESULT + 1)

/* Gives the hit the stack that has been hashed. False if there is no room for it. */
GLOBAL int pk_store_stack(struct scratch *scratch)
{
	if (!scratch || settings.stacks == PK_STACKS_NONE)
		return false;
	struct pk_walked_stack *stack = element(&scratch_stacks, scratch->number);
	struct pk_event *event = event_of(scratch);
	__u64 id = stack_id_of(scratch);
	const struct pk_walked_stack *stored = bpf_map_lookup_elem(&stacks, &id);

	if (!stack || !event)
		return false;
	if (!stored) {
		stack->head.time_ns = bpf_ktime_get_ns();
		if (!add_stack(&id, stack))
			return false;
	} else if (kernel_walks_user_stack() && !is_for_sleeper(scratch)) {
		replace_if_better(scratch, stack, stored);
	}
	if (settings.has_python && settings.stacks == PK_STACKS_BUILD_ID)
		pk_link_python_frames(scratch, id);
	set_slot(event, settings.stack_slot, id, false, false);
	return true;
}

/* An exec maps the new program while the registers are still the old one's. It sets start_code last. */
static __always_inline bool has_user_stack(const struct scratch *scratch)
{
	struct task_struct *task = task_of(scratch);

	/* The running task can be read with no calls. */
	if (!is_for_sleeper(scratch)) {
		const struct task_struct *running = bpf_get_current_task_btf();

		return !(running->flags & PF_KTHREAD) && running->mm->start_code &&
		       kernel_word(user_registers() + REG_IP);
	}
	return !task_has_flag(task, PF_KTHREAD) && kernel_word(user_registers_of(scratch) + REG_IP) &&
	       BPF_CORE_READ(task, mm, start_code);
}

/* Takes the Python frames, which are a part of the stack's hash. Gives whether there is a user stack. */
static __always_inline bool begin_user_stack(struct scratch *scratch)
{
	bool is_there = has_user_stack(scratch);

	if (settings.has_python)
		scratch->stack.python = is_there ? pk_take_python_stack(scratch) : 0;
	return is_there;
}

/* Gives the hit a copy of its stack. */
static __always_inline bool copy_stack(struct scratch *scratch)
{
	__u64 snapshot = settings.stacks == PK_STACKS_SNAPSHOT ? pk_send_snapshot(scratch) : 0;
	struct pk_event *event = event_of(scratch);

	if (snapshot && event)
		set_slot(event, settings.stack_slot, snapshot, false, false);
	return snapshot != 0;
}

/* A copy serves where the tables do not, and where the table of stacks is full. */
static __always_inline bool take_by_tables(struct scratch *scratch, bool has_user_frames)
{
	pk_hash_stack(scratch);
	if (!has_user_frames)
		return pk_store_stack(scratch);
	bool needs_copy = pk_unwind_by_tables(scratch) == WALK_NEEDS_COPY;

	if (lacks_copy(scratch) || (!needs_copy && pk_store_stack(scratch)) || copy_stack(scratch))
		return true;
	if (!needs_copy)
		return false;
	if (settings.stacks == PK_STACKS_SNAPSHOT)
		COUNT(stacks_degraded);
	return pk_store_stack(scratch);
}

static __always_inline bool take_without_tables(struct scratch *scratch, const struct pk_walked_stack *stack,
						bool has_user_frames)
{
	if (settings.stacks == PK_STACKS_SNAPSHOT && has_user_frames) {
		if (copy_stack(scratch))
			return true;
		COUNT(stacks_degraded);
	}
	if (has_user_frames && !(settings.stacks == PK_STACKS_LEAF && stack->head.kernel_count))
		pk_walk_user_stack(scratch);
	if (lacks_copy(scratch))
		return true;
	if (!kernel_walks_user_stack() || is_for_sleeper(scratch))
		pk_hash_stack(scratch);
	return pk_store_stack(scratch);
}

GLOBAL int pk_fill_stack(struct scratch *scratch)
{
	if (!scratch || settings.stacks == PK_STACKS_NONE)
		return 0;
	bool has_user_frames = (!kernel_walks_user_stack() || is_for_sleeper(scratch)) && begin_user_stack(scratch);
	struct pk_walked_stack *stack = element(&scratch_stacks, scratch->number);

	if (!stack || lacks_copy(scratch))
		return 0;
	stack->head.pid = scratch->pid;
	if (settings.stacks != PK_STACKS_BUILD_ID) {
		stack->python = scratch->stack.python;
		stack->inner_part = 0;
	}
	if (!(settings.has_unwind_tables ? take_by_tables(scratch, has_user_frames)
					 : take_without_tables(scratch, stack, has_user_frames)))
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
#ifdef REG_LR
		/* From a kprobe the unwinder gives the entry again, and misses the caller, which is only in a register.
		 */
		if (used > 0 && addresses[1] == addresses[0])
			addresses[1] = kernel_word((const __u64 *)context + REG_LR);
#endif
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
	if (kernel_walks_user_stack())
		take_pinned_frames(context, scratch, stack, begin_user_stack(scratch));
}
