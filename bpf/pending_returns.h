/*
 * While a return probe waits, ours or another tracer's, the stack holds the kernel's trampoline in place of the return
 * address. The true ones are in a list of the task's, innermost first.
 */
#pragma once

#include "frame.h"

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

/* The other way to see a return is at its instructions, which have a rule for the return address. */
static __always_inline bool is_return_probe(const struct pk_site *site)
{
	return (site->flags & (PK_SITE_RETURN | PK_SITE_KERNEL)) == PK_SITE_RETURN &&
	       site->return_at == PK_FRAME_RULE_NONE;
}

/* The kernel skips the returns that it has no room for, and counts them nowhere. Some versions have dropped this one.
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

/* Leaves in frame->value the return address that the trampoline at `slot` of the stack stands for, if it is known. */
STAGE int pk_find_true_return(struct frame *frame, __u64 slot)
{
	if (!frame || settings.stacks == PK_STACKS_NONE)
		return 0;
	struct return_instance *pending = innermost_pending_return();

	for (int i = 0; i < PK_MAX_PENDING_RETURNS && pending; i++) {
		if (BPF_CORE_READ(pending, stack) >= slot) {
			frame->value = BPF_CORE_READ(pending, orig_ret_vaddr);
			break;
		}
		pending = BPF_CORE_READ(pending, next);
	}
	return 0;
}

STAGE int pk_list_pending_returns(struct pk_pending_returns *list)
{
	if (!list || settings.stacks != PK_STACKS_SNAPSHOT)
		return 0;
	struct return_instance *pending = innermost_pending_return();

	list->trampoline = return_trampoline();
	list->count = 0;
	for (int i = 0; i < PK_MAX_PENDING_RETURNS && pending; i++) {
		list->returns[i].stack = BPF_CORE_READ(pending, stack);
		list->returns[i].address = BPF_CORE_READ(pending, orig_ret_vaddr);
		list->count = i + 1;
		pending = BPF_CORE_READ(pending, next);
	}
	return 0;
}
