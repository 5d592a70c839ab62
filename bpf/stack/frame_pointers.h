/* Walks a user stack by its frame pointers. Each frame starts with the caller's frame pointer and the return address.
 */
#pragma once

#include "core/pending_returns.h"
#include "core/sleeper.h"

struct stack_walk {
	struct scratch *scratch;
	struct pk_walked_stack *stack;
	__u64 word_size;
};

static __always_inline __u64 user_word(const struct scratch *scratch, __u64 address, __u64 size)
{
	__u64 word = 0;
	const void *source = user_memory(scratch, address, sizeof(word));

	bpf_probe_read_user(&word, at_most(size, sizeof(word)), source);
	return word;
}

static __always_inline void add_user_frame(struct pk_walked_stack *stack, __u64 address)
{
	stack->user[at_most(stack->head.user_count++, PK_MAX_WALKED_FRAMES - 1)] = address;
}

/* `slot` is where on the stack the return address was found. */
static __always_inline void add_caller(struct stack_walk *walk, __u64 address, __u64 slot)
{
	address &= RETURN_ADDRESS_MASK;
	if (address == walk->scratch->stack.trampoline)
		address = pk_find_true_return(address, slot);
	add_user_frame(walk->stack, address);
}

static long follow_frame_pointer(__u32 step __attribute__((unused)), struct stack_walk *walk)
{
	__u64 frame_pointer = walk->scratch->stack.frame_pointer;
	__u64 caller = user_word(walk->scratch, frame_pointer + walk->word_size, walk->word_size);

	if (caller < PK_PAGE_SIZE)
		return 1;
	add_caller(walk, caller, frame_pointer + walk->word_size);
	walk->scratch->stack.frame_pointer = user_word(walk->scratch, frame_pointer, walk->word_size);
	return walk->scratch->stack.frame_pointer <= frame_pointer ? 1 : 0;
}

/* At a function's entry, and in a leaf, the frame pointer is still the caller's, and would skip it. */
static __always_inline void add_direct_caller(struct stack_walk *walk, const struct pk_site *site, __u64 sp)
{
#ifdef REG_LR
	if (site->return_at == PK_FRAME_RULE_LINK_REGISTER)
		add_caller(walk, kernel_word(user_registers_of(walk->scratch) + REG_LR), sp);
#endif
	if (site->return_at >= 0)
		add_caller(walk, user_word(walk->scratch, sp + site->return_at, walk->word_size), sp + site->return_at);
	if (site->saved_fp_at >= 0)
		walk->scratch->stack.frame_pointer = user_word(walk->scratch, sp + site->saved_fp_at, walk->word_size);
}

GLOBAL int pk_walk_user_stack(struct scratch *scratch)
{
	if (!scratch || settings.stacks == PK_STACKS_NONE || settings.stacks == PK_STACKS_BUILD_ID ||
	    settings.has_unwind_tables)
		return 0;
	const __u64 *registers = user_registers_of(scratch);
	struct stack_walk walk = { scratch, element(&scratch_stacks, scratch->number),
				   runs_32_bit_code(registers) ? 4 : 8 };
	const struct pk_site *site = element(&sites, scratch->site);
	__u64 sp = kernel_word(registers + REG_SP);

	if (!walk.stack || !site)
		return 0;
	if (scratch->returned_from)
		add_user_frame(walk.stack, scratch->returned_from);
	add_user_frame(walk.stack, scratch->shown_ip ?: kernel_word(registers + REG_IP));
	if (settings.stacks == PK_STACKS_LEAF)
		return 0;
	scratch->stack.trampoline = return_trampoline() & RETURN_ADDRESS_MASK;
	scratch->stack.frame_pointer = kernel_word(registers + REG_FP);
	add_direct_caller(&walk, site, sp);
	if (scratch->stack.frame_pointer >= sp)
		bpf_loop(PK_MAX_WALKED_FRAMES - walk.stack->head.user_count, follow_frame_pointer, &walk, 0);
	return 0;
}
