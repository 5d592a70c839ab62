/*
 * A stack's number is a hash of all that decides the names of its frames, as it is stored and named only once, at its
 * first sight. A frame in a file counts by that file and its place there, and not by its address. So another library at
 * the same address makes another stack, the same library at another address does not, and nor does any other mapping.
 */
#pragma once

#include "mapping_lookup.h"
#include "sleeper.h"

enum stack_cursor {
	NEXT_FRAME,
	STACK_HASH,
	TRAMPOLINE,
	STORED_BARE_FRAMES,
};

struct hash_walk {
	struct frame *frame;
	const struct pk_walked_stack *stack;
	__u64 mm, program_start, program_end;
	struct code_mapping last;
};

static __always_inline __u64 stack_id_of(const struct frame *frame)
{
	return frame->cursor[STACK_HASH] & ~PK_SNAPSHOT_ID;
}

static __always_inline void add_to_hash(struct frame *frame, __u64 word)
{
	frame->cursor[STACK_HASH] = mix(frame->cursor[STACK_HASH], word);
}

static __always_inline bool is_in_range(__u64 address, __u64 start, __u64 end)
{
	return address - start < end - start;
}

static long hash_kernel_frame(__u32 index, struct hash_walk *walk)
{
	add_to_hash(walk->frame, walk->stack->head.kernel[at_most(index, PROBEKIT_MAX_KERNEL_FRAMES - 1)]);
	return 0;
}

static long hash_user_frame(__u32 index, struct hash_walk *walk)
{
	__u64 address = walk->stack->user[at_most(index, PK_MAX_WALKED_FRAMES - 1)];

	if (is_in_range(address, walk->program_start, walk->program_end)) {
		add_to_hash(walk->frame, address);
		return 0;
	}
	if (!is_in_range(address, walk->last.start, walk->last.end))
		find_code_mapping(&walk->last, walk->mm, address);
	walk->frame->cursor[STACK_HASH] ^= walk->last.identity;
	add_to_hash(walk->frame, address - walk->last.base);
	return 0;
}

/* Hashes the frame's stack, whose user frames are addresses, for stack_id_of(). */
STAGE int pk_hash_stack(struct frame *frame)
{
	if (!frame || settings.stacks == PK_STACKS_NONE)
		return 0;
	struct task_struct *task = task_of(frame);
	const struct mm_struct *mm = BPF_CORE_READ(task, mm);
	struct hash_walk walk = { frame, element(&scratch_stacks, frame->number), .mm = (__u64)mm };

	if (!walk.stack)
		return 0;
	frame->cursor[STACK_HASH] = 1;
	/* A pin stores build IDs, which hold in any process. Addresses hold in one, between two of its execs. */
	if (settings.stacks != PK_STACKS_BUILD_ID) {
		add_to_hash(frame, frame->pid);
		add_to_hash(frame, BPF_CORE_READ(task, group_leader, start_time)); /* tells a reused pid */
		add_to_hash(frame, BPF_CORE_READ(task, self_exec_id));
		/* The program's own code stays for as long, and so needs no look-up. */
		walk.program_start = BPF_CORE_READ(mm, start_code);
		walk.program_end = BPF_CORE_READ(mm, end_code);
	}
	bpf_loop(walk.stack->head.kernel_count, hash_kernel_frame, &walk, 0);
	bpf_loop(walk.stack->head.user_count, hash_user_frame, &walk, 0);
	return 0;
}
