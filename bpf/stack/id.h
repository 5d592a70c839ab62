/*
 * A stack is stored and named only once, when it is first seen, so its number must be a hash of all that decides the
 * names of its frames. A frame in a file is hashed by that file and its offset there, not by its address. So another
 * library at the same address gives a new number, while the same library at another address does not, and nor does any
 * other change of the mappings.
 */
#pragma once

#include "core/sleeper.h"
#include "stack/mapping_lookup.h"

struct hash_walk {
	struct scratch *scratch;
	const struct pk_walked_stack *stack;
	__u64 mm, program_start, program_end;
	struct code_mapping last;
};

static __always_inline __u64 stack_id_of(const struct scratch *scratch)
{
	return scratch->stack.hash & ~PK_SNAPSHOT_ID;
}

static __always_inline void add_to_hash(struct scratch *scratch, __u64 word)
{
	scratch->stack.hash = mix(scratch->stack.hash, word);
}

/* For a stack whose addresses hold only in one process, between two of its execs. */
static __always_inline void hash_process(struct scratch *scratch)
{
	struct task_struct *task = task_of(scratch);

	add_to_hash(scratch, scratch->pid);
	add_to_hash(scratch, BPF_CORE_READ(task, group_leader, start_time)); /* tells a reused pid */
	add_to_hash(scratch, BPF_CORE_READ(task, self_exec_id));
}

/* False if the table of stacks has no room. */
static __always_inline bool add_stack(const __u64 *id, const void *stack)
{
	long error = bpf_map_update_elem(&stacks, id, stack, BPF_NOEXIST);

	return !error || (int)error == -EEXIST;
}

static __always_inline bool is_in_range(__u64 address, __u64 start, __u64 end)
{
	return address - start < end - start;
}

static long hash_kernel_frame(__u32 index, struct hash_walk *walk)
{
	add_to_hash(walk->scratch, walk->stack->head.kernel[at_most(index, PROBEKIT_MAX_KERNEL_FRAMES - 1)]);
	return 0;
}

static long hash_user_frame(__u32 index, struct hash_walk *walk)
{
	__u64 address = walk->stack->user[at_most(index, PK_MAX_WALKED_FRAMES - 1)];

	if (is_in_range(address, walk->program_start, walk->program_end)) {
		add_to_hash(walk->scratch, address);
		return 0;
	}
	if (!is_in_range(address, walk->last.start, walk->last.end))
		find_code_mapping(&walk->last, walk->mm, address);
	walk->scratch->stack.hash ^= walk->last.identity;
	add_to_hash(walk->scratch, address - walk->last.base);
	return 0;
}

/* Hashes the hit's stack, whose user frames are addresses, for stack_id_of(). A walk by tables adds its own frames. */
GLOBAL int pk_hash_stack(struct scratch *scratch)
{
	if (!scratch || settings.stacks == PK_STACKS_NONE)
		return 0;
	struct hash_walk walk = { scratch, .stack = element(&scratch_stacks, scratch->number) };

	if (!walk.stack)
		return 0;
	scratch->stack.hash = 1;
	if (settings.has_python)
		add_to_hash(scratch, scratch->stack.python);
	if (walk.stack->head.kernel_count)
		bpf_loop(walk.stack->head.kernel_count, hash_kernel_frame, &walk, 0);
	if (settings.has_unwind_tables)
		return 0;
	struct task_struct *task = task_of(scratch);
	const struct mm_struct *mm = BPF_CORE_READ(task, mm);

	walk.mm = (__u64)mm;
	/* A pin stores build IDs, which hold in any process. */
	if (settings.stacks != PK_STACKS_BUILD_ID) {
		hash_process(scratch);
		/* The program's own code stays for as long, and so needs no look-up. */
		walk.program_start = BPF_CORE_READ(mm, start_code);
		walk.program_end = BPF_CORE_READ(mm, end_code);
	}
	bpf_loop(walk.stack->head.user_count, hash_user_frame, &walk, 0);
	return 0;
}
