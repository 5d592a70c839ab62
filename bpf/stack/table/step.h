/* Steps from a frame to its caller's. A step that fails sets the walk's outcome. */
#pragma once

#include "stack/table/walk_state.h"

#define PUSH_FP 0x55
#define RET 0xc3
#define MOV_SP_TO_FP 0xe58948
#define MOV_SP_TO_FP_REVERSED 0xec8b48

struct stack_block {
	__u8 bytes[PK_PAGE_SIZE + sizeof(__u64)];
};

/* Only the CPUs' own scratches have one. The spares are many, and seldom used. */
ARRAY(stack_blocks, struct stack_block);

/* As stack_word(). A read costs about the same for a word and for a page, so it takes the rest of the page along. */
static __always_inline __u64 buffered_stack_word(const struct scratch *scratch, struct table_walk *walk, __u64 address)
{
	struct stack_block *block = element(&stack_blocks, scratch->number);

	if (!block || address & (walk->word_size - 1))
		return stack_word(scratch, walk, address);
	if (address - walk->block_start >= walk->block_size) {
		__u64 size = PK_PAGE_SIZE - address % PK_PAGE_SIZE;

		walk->block_start = address;
		walk->block_size = size;
		bpf_probe_read_user(block->bytes, size, user_memory(scratch, address, size));
	}
	__u64 word = *(const __u64 *)(block->bytes + (address - walk->block_start) % PK_PAGE_SIZE);

	return walk->word_size == sizeof(word) ? word : (__u32)word;
}

#ifdef __TARGET_ARCH_x86
/* The place of each register in struct sigcontext: a hex digit for each word of struct pt_regs, from the right. */
#define SIGCONTEXT_WORDS 0x89ced0123ba4567ULL
#define SIGCONTEXT_PC 16
#define SIGCONTEXT_32_WORDS 0x459ab0000860000ULL
#define SIGCONTEXT_32_PC 14

static __always_inline __u64 interrupted_register(const struct scratch *scratch, const struct table_walk *walk,
						  __u32 word)
{
	bool is_32_bit = walk->word_size == sizeof(__u32);
	__u64 place = (is_32_bit ? SIGCONTEXT_32_WORDS : SIGCONTEXT_WORDS) >> word % 16 * 4 & 0xf;

	return stack_word(scratch, walk,
			  walk->interrupted_at -
				  ((is_32_bit ? SIGCONTEXT_32_PC : SIGCONTEXT_PC) - place) * walk->word_size);
}
#else
/* struct sigcontext has the registers in the order of struct pt_regs. */
static __always_inline __u64 interrupted_register(const struct scratch *scratch, const struct table_walk *walk,
						  __u32 word)
{
	return stack_word(scratch, walk, walk->interrupted_at - (REG_IP - word) * sizeof(__u64));
}
#endif

/* Gives 0, and ends the walk, if the register's value in this frame is not known. */
GLOBAL __u64 pk_frame_register(struct scratch *scratch, struct table_walk *walk, __u32 word)
{
	if (!scratch || !walk || !settings.has_unwind_tables)
		return 0;
	const struct followed_register *followed = &walk->followed[PK_FOLLOWED_FP];

	if (walk->is_innermost)
		return walk->registers[at_most(word, REGISTER_WORDS - 1)];
	if (walk->interrupted_at)
		return interrupted_register(scratch, walk, word);
	if (word == REG_SPARE)
		followed = &walk->followed[PK_FOLLOWED_SPARE];
	if ((word != REG_FP && word != REG_SPARE) || followed->state == REGISTER_LOST) {
		walk->outcome = WALK_NEEDS_COPY;
		return 0;
	}
	return followed->state == REGISTER_KNOWN ? followed->word : stack_word(scratch, walk, followed->word);
}

/* A return probe has put its trampoline in the place of the return address: see core/pending_returns.h. */
GLOBAL int pk_undo_return_probe(struct scratch *scratch, struct table_walk *walk)
{
	if (!scratch || !walk || !settings.has_unwind_tables)
		return 0;
	struct task_struct *task = task_of(scratch);
	struct return_instance *pending = BPF_CORE_READ(task, utask, return_instances);
	__u64 sp_at_entry = walk->sp - (RETURN_ADDRESS_SIZE ? walk->word_size : 0);

	for (int i = 0; i < PK_MAX_PENDING_RETURNS && pending; i++) {
		if (BPF_CORE_READ(pending, stack) == sp_at_entry) {
			walk->pc = BPF_CORE_READ(pending, orig_ret_vaddr);
			break;
		}
		pending = BPF_CORE_READ(pending, next);
	}
	return 0;
}

static __always_inline __u64 saved_address(struct pk_saved saved, __u64 cfa, __u64 base)
{
	return (saved.place == PK_SAVED_AT_CFA ? cfa : base) + saved.offset;
}

static __always_inline void follow_register(struct followed_register *followed, struct pk_saved saved, __u64 cfa,
					    __u64 base)
{
	if (saved.place == PK_SAVED_UNCHANGED)
		return;
	followed->word = saved_address(saved, cfa, base);
	followed->state = saved.place == PK_SAVED_LOST ? REGISTER_LOST : REGISTER_IN_MEMORY;
}

static __always_inline void step_by_rule(struct scratch *scratch, struct table_walk *walk,
					 const struct pk_unwind_rule *rule)
{
	__u64 base =
		rule->base == REG_SP && !walk->sp_is_lost ? walk->sp : pk_frame_register(scratch, walk, rule->base);
	__u64 cfa = base + rule->cfa_offset;

	if (rule->flags & PK_RULE_LOADS_CFA)
		cfa = stack_word(scratch, walk, cfa) + rule->cfa_addend;
	if (rule->return_address.place == PK_SAVED_IN_REGISTER)
		walk->pc = pk_frame_register(scratch, walk, rule->return_address.offset);
	else
		walk->pc = buffered_stack_word(scratch, walk, saved_address(rule->return_address, cfa, base));
	follow_register(&walk->followed[PK_FOLLOWED_FP], rule->saved[PK_FOLLOWED_FP], cfa, base);
	follow_register(&walk->followed[PK_FOLLOWED_SPARE], rule->saved[PK_FOLLOWED_SPARE], cfa, base);
	/*
	 * A caller's frame is further up the stack, unless there are two stacks. That is so under a signal handler, and
	 * where code that has switched stacks finds its frame by another register.
	 */
	if (cfa < walk->sp && rule->base == REG_SP && !(rule->flags & PK_RULE_LOADS_CFA))
		walk->outcome = WALK_CUT;
	walk->sp = cfa;
	walk->interrupted_at =
		rule->flags & PK_RULE_IS_SIGNAL_FRAME ? saved_address(rule->return_address, cfa, base) : 0;
	walk->sp_is_lost = false;
	walk->is_on_chain = false;
	walk->is_return = !(rule->flags & PK_RULE_INTERRUPTS);
}

/* In a prologue and at a return, the frame pointer is the caller's. Gives how far above sp the frame ends, or 0. */
static __always_inline __u64 size_of_unlinked_frame(const struct scratch *scratch, const struct table_walk *walk)
{
	if (walk->is_return || !RETURN_ADDRESS_SIZE)
		return 0;
	__u64 code = stack_word(scratch, walk, walk->pc) & 0xffffff;

	if (code == MOV_SP_TO_FP || code == MOV_SP_TO_FP_REVERSED)
		return 2ULL * walk->word_size;
	return (__u8)code == PUSH_FP || (__u8)code == RET ? walk->word_size : 0;
}

/* For code that has no rules. Each frame starts with the caller's frame pointer and the return address. */
GLOBAL int pk_step_by_frame_pointer(struct scratch *scratch, struct table_walk *walk)
{
	if (!scratch || !walk || !settings.has_unwind_tables)
		return 0;
	__u64 size = size_of_unlinked_frame(scratch, walk);

	if (size) {
		walk->sp += size;
	} else {
		__u64 fp = pk_frame_register(scratch, walk, REG_FP);

		/* A chain of frame pointers ends with zero. Elsewhere, a zero may be any other use of the register. */
		if (!walk->outcome && (fp < walk->sp || fp & (walk->word_size - 1)))
			walk->outcome = !fp && walk->is_on_chain ? WALK_WHOLE : WALK_CUT;
		walk->followed[PK_FOLLOWED_FP] = (struct followed_register){ fp, REGISTER_IN_MEMORY };
		walk->followed[PK_FOLLOWED_SPARE].state = REGISTER_LOST;
		walk->sp = fp + 2ULL * walk->word_size;
		/* An arm64 frame may keep these two words anywhere in it. */
		walk->sp_is_lost = !RETURN_ADDRESS_SIZE;
		walk->is_on_chain = true;
	}
	walk->pc = stack_word(scratch, walk, walk->sp - walk->word_size);
	walk->interrupted_at = 0;
	walk->is_return = true;
	return 0;
}
