/*
 * For a uretprobe, ours or another tracer's, the kernel's prepare_uretprobe() replaces the return address on the stack
 * with that of a trampoline. It keeps the true addresses in the task's return_instances, innermost first.
 */
#pragma once

#include "core/task.h"

static __always_inline __u64 return_trampoline(void)
{
	struct task_struct *task = current_task();

	return BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
}

static __always_inline struct return_instance *innermost_pending_return(void)
{
	struct task_struct *task = current_task();

	return BPF_CORE_READ(task, utask, return_instances);
}

/* True of a uretprobe. A probe on a function's return instructions differs in having a rule for the return address. */
static __always_inline bool is_return_probe(const struct pk_site *site)
{
	return (site->flags & (PK_SITE_RETURN | PK_SITE_KERNEL)) == PK_SITE_RETURN &&
	       site->return_at == PK_FRAME_RULE_NONE;
}

/*
 * Past MAX_URETPROBE_DEPTH pending returns, the kernel skips new ones without counting them, so user space must warn.
 * Some versions have already taken the present return off the count.
 */
static __always_inline void watch_return_limit(void)
{
	struct task_struct *task = current_task();

	if (BPF_CORE_READ(task, utask, depth) >= PK_MAX_PENDING_RETURNS - 1)
		control.met_return_limit = true;
}

/* Before Linux 6.6 the helper gives 0 for a uprobe, but there the call is still on the list. */
static __always_inline __u64 function_that_returned(void *context)
{
	struct return_instance *pending = innermost_pending_return();

	return bpf_get_func_ip(context) ?: BPF_CORE_READ(pending, func);
}

/* The return address that the trampoline's, at `slot` of the stack, stands for. Gives `trampoline` if none is known. */
GLOBAL __u64 pk_find_true_return(__u64 trampoline, __u64 slot)
{
	if (settings.stacks == PK_STACKS_NONE)
		return trampoline;
	struct return_instance *pending = innermost_pending_return();

	for (int i = 0; i < PK_MAX_PENDING_RETURNS && pending; i++) {
		if (BPF_CORE_READ(pending, stack) >= slot)
			return BPF_CORE_READ(pending, orig_ret_vaddr);
		pending = BPF_CORE_READ(pending, next);
	}
	return trampoline;
}

GLOBAL int pk_list_pending_returns(struct pk_pending_returns *list)
{
	if (!list || settings.stacks != PK_STACKS_SNAPSHOT)
		return 0;
	struct return_instance *pending = innermost_pending_return();

	/* It is compared with return addresses, and with 52-bit addresses it has bits that those lose. */
	list->trampoline = return_trampoline() & RETURN_ADDRESS_MASK;
	list->count = 0;
	for (int i = 0; i < PK_MAX_PENDING_RETURNS && pending; i++) {
		list->returns[i].stack = BPF_CORE_READ(pending, stack);
		list->returns[i].address = BPF_CORE_READ(pending, orig_ret_vaddr);
		list->count = i + 1;
		pending = BPF_CORE_READ(pending, next);
	}
	return 0;
}
