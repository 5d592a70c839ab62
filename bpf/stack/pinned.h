/*
 * A pin outlives its tracer, so its user frames are build IDs and offsets. With --unwind fp the kernel finds them. It
 * gives bare addresses instead while another thread holds mmap_lock, or if a file's first page is not in memory. So
 * that those hits make no second row, the stack's number does not depend on the outcome, and a stored stack that has
 * bare frames is replaced when a later hit has fewer.
 */
#pragma once

#include "stack/id.h"

static __always_inline bool kernel_walks_user_stack(void)
{
	return settings.stacks == PK_STACKS_BUILD_ID && !settings.has_unwind_tables;
}

struct bare_count {
	struct scratch *scratch;
	const struct probekit_stack *stack;
};

static long count_if_bare(__u32 index, struct bare_count *count)
{
	if (count->stack->user[at_most(index, PROBEKIT_MAX_FRAMES - 1)].status != PROBEKIT_FRAME_BUILD_ID)
		count->scratch->stack.bare_frames++;
	return 0;
}

/* Of the stack that is stored under this hit's number, or else of the hit's own. -1 if there is none. */
GLOBAL int pk_count_bare_frames(struct scratch *scratch, __u32 of_stored)
{
	if (!scratch || !kernel_walks_user_stack())
		return 0;
	__u64 id = stack_id_of(scratch);
	struct bare_count count = { scratch, of_stored ? bpf_map_lookup_elem(&stacks, &id)
						       : element(&scratch_stacks, scratch->number) };

	if (!count.stack)
		return -1;
	scratch->stack.bare_frames = 0;
	bpf_loop(count.stack->head.user_count, count_if_bare, &count, 0);
	return (int)scratch->stack.bare_frames;
}

/* Takes and hashes the stack. Looking up build IDs is slow, so that is skipped if the stored stack has them all. */
static __always_inline void take_pinned_frames(void *context, struct scratch *scratch, struct probekit_stack *stack,
					       bool has_user_stack)
{
	long used = has_user_stack
			    ? bpf_get_stack(context, stack->user, PROBEKIT_MAX_FRAMES * sizeof(__u64), BPF_F_USER_STACK)
			    : 0;

	stack->head.user_count = used > 0 ? used / sizeof(__u64) : 0;
	pk_hash_stack(scratch);
	int bare = pk_count_bare_frames(scratch, true);

	scratch->stack.stored_bare_frames = bare > 0 ? bare : 0;
	if (!bare || !has_user_stack)
		return;
	used = bpf_get_stack(context, stack->user, sizeof(stack->user), BPF_F_USER_STACK | BPF_F_USER_BUILD_ID);
	stack->head.user_count = used > 0 ? used / sizeof(struct probekit_frame) : 0;
}

static __always_inline void replace_if_better(struct scratch *scratch, struct pk_walked_stack *stack,
					      const struct pk_walked_stack *stored)
{
	__u64 id = stack_id_of(scratch), stored_bare = scratch->stack.stored_bare_frames;

	if (!stored_bare || stack->head.user_count != stored->head.user_count ||
	    (__u64)pk_count_bare_frames(scratch, false) >= stored_bare)
		return;
	stack->head.time_ns = stored->head.time_ns;
	bpf_map_update_elem(&stacks, &id, stack, BPF_EXIST);
}
