/* Adds the frames of a walk to the hit's stack, and to its hash: as addresses, or for a pin as build IDs and offsets.
 */
#pragma once

#include "stack/id.h"
#include "stack/table/walk_state.h"

static __always_inline void hash_frame(struct scratch *scratch, struct table_walk *walk, __u64 frame)
{
	const struct code *code = current_code(walk);
	/* A pin's rows go by build ID, which copies of a file share. */
	bool has_build_id = settings.stacks == PK_STACKS_BUILD_ID && code->file.has_build_id;

	scratch->stack.hash ^= has_build_id ? *(const __u64 *)code->file.build_id : code->key;
	add_to_hash(scratch, frame - code->base);
	if (!code->key)
		walk->has_generated_code = true;
}

static __always_inline struct probekit_frame *add_pinned_entry(struct probekit_stack *stack, __s32 status, __u64 offset)
{
	struct probekit_frame *frame = &stack->user[at_most(stack->head.user_count, PROBEKIT_MAX_FRAMES - 1)];

	if (stack->head.user_count >= PROBEKIT_MAX_FRAMES)
		return NULL;
	stack->head.user_count++;
	*frame = (struct probekit_frame){ status, .offset = offset };
	return frame;
}

static __always_inline bool add_pinned_frame(struct table_walk *walk, struct probekit_stack *stack, __u64 address)
{
	const struct code *code = current_code(walk);

	if (!code->file.has_build_id)
		return add_pinned_entry(stack, PROBEKIT_FRAME_ADDRESS, address) != NULL;
	if (code->file.rule == PK_RULE_NO_TABLE && code->key != walk->key_without_table) {
		walk->key_without_table = code->key;
		add_pinned_entry(stack, PROBEKIT_FRAME_NO_TABLE, 0);
	}
	if (code->file.rule != PK_RULE_NO_TABLE)
		walk->key_without_table = 0;
	struct probekit_frame *frame = add_pinned_entry(stack, PROBEKIT_FRAME_BUILD_ID, address - code->base);

	if (frame)
		__builtin_memcpy((__u32 *)frame->build_id, (const __u32 *)code->file.build_id, PROBEKIT_BUILD_ID_SIZE);
	return frame != NULL;
}

static __always_inline void flag_last_frame(struct pk_walked_stack *stack, __u64 flag)
{
	stack->user[at_most(stack->head.user_count - 1, PK_MAX_WALKED_FRAMES - 1)] |= flag;
}

/* Makes room in a stack that is full: stores its frames as a part, which the rest then refers to. */
GLOBAL int pk_store_inner_part(struct scratch *scratch)
{
	if (!scratch || !settings.has_unwind_tables || settings.stacks == PK_STACKS_BUILD_ID)
		return false;
	struct pk_walked_stack *stack = element(&scratch_stacks, scratch->number);
	__u64 id = stack_id_of(scratch);

	if (!stack)
		return false;
	flag_last_frame(stack, PK_FRAME_ENDS_PART);
	if (!bpf_map_lookup_elem(&stacks, &id) && !add_stack(&id, stack)) {
		stack->user[PK_MAX_WALKED_FRAMES - 1] &= ~PK_FRAME_ENDS_PART;
		return false;
	}
	stack->inner_part = id;
	stack->head.user_count = 0;
	return true;
}

/* The frame is in the current mapping. False if there is no room for it. */
static __always_inline bool add_unwound_frame(struct scratch *scratch, struct table_walk *walk,
					      struct pk_walked_stack *stack, __u64 address, bool is_exact)
{
	__u64 frame = address | (is_exact ? PK_FRAME_IS_EXACT : 0);

	if (settings.stacks == PK_STACKS_BUILD_ID) {
		if (!add_pinned_frame(walk, (struct probekit_stack *)stack, address))
			return false;
	} else {
		if (stack->head.user_count == PK_MAX_WALKED_FRAMES && !pk_store_inner_part(scratch))
			return false;
		stack->user[at_most(stack->head.user_count++, PK_MAX_WALKED_FRAMES - 1)] = frame;
	}
	hash_frame(scratch, walk, frame);
	return true;
}

static __always_inline void end_frames(struct scratch *scratch, const struct table_walk *walk,
				       struct pk_walked_stack *stack)
{
	bool is_whole = walk->outcome == WALK_WHOLE;

	add_to_hash(scratch, is_whole);
	if (settings.stacks == PK_STACKS_BUILD_ID) {
		if (!is_whole)
			add_pinned_entry((struct probekit_stack *)stack, PROBEKIT_FRAME_CUT, 0);
		return;
	}
	if (is_whole)
		flag_last_frame(stack, PK_FRAME_IS_OUTERMOST);
	/*
	 * Code in files has the same names in every process, so a server's workers share their stacks. But a stack is
	 * named by the first process that had it, and one that the tracer has not followed may be gone by then.
	 */
	if (walk->has_generated_code || settings.scope == PK_SCOPE_ALL)
		hash_process(scratch);
}
