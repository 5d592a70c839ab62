/* Stacks. Each distinct one is stored once, under a 64-bit hash (stack_id.h) that events and keys then carry. */
#pragma once

#include "pinned_stacks.h"
#include "snapshots.h"

/* At a kernel function's site, this register has the function's address; or 0, at a system call's tracepoint. */
#define TRACED_FUNCTION (PK_KERNEL_RESULT + 1)

struct stack_walk {
	struct frame *frame;
	struct pk_walked_stack *stack;
	__u64 word_size;
};

static __always_inline __u64 user_word(const struct frame *frame, __u64 address, __u64 size)
{
	__u64 word = 0;
	const void *source = user_memory(frame, address, sizeof(word));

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
	walk->frame->value = address;
	if (address == walk->frame->cursor[TRAMPOLINE])
		pk_find_true_return(walk->frame, slot);
	add_user_frame(walk->stack, walk->frame->value);
}

static long follow_frame_pointer(__u32 step __attribute__((unused)), struct stack_walk *walk)
{
	__u64 frame_pointer = walk->frame->cursor[NEXT_FRAME];
	__u64 caller = user_word(walk->frame, frame_pointer + walk->word_size, walk->word_size);

	if (caller < PK_PAGE_SIZE)
		return 1;
	add_caller(walk, caller, frame_pointer + walk->word_size);
	walk->frame->cursor[NEXT_FRAME] = user_word(walk->frame, frame_pointer, walk->word_size);
	return walk->frame->cursor[NEXT_FRAME] <= frame_pointer ? 1 : 0;
}

/* At a function's entry, and in a leaf, the frame pointer is still the caller's, and would skip it. */
static __always_inline void add_direct_caller(struct stack_walk *walk, const struct pk_site *site, __u64 sp)
{
#ifdef REG_LR
	if (site->return_at == PK_FRAME_RULE_LINK_REGISTER)
		add_caller(walk, kernel_word(user_registers_of(walk->frame) + REG_LR), sp);
#endif
	if (site->return_at >= 0)
		add_caller(walk, user_word(walk->frame, sp + site->return_at, walk->word_size), sp + site->return_at);
	if (site->saved_fp_at >= 0)
		walk->frame->cursor[NEXT_FRAME] = user_word(walk->frame, sp + site->saved_fp_at, walk->word_size);
}

STAGE int pk_walk_user_stack(struct frame *frame)
{
	if (!frame || settings.stacks == PK_STACKS_NONE || settings.stacks == PK_STACKS_BUILD_ID)
		return 0;
	const __u64 *registers = user_registers_of(frame);
	struct stack_walk walk = { frame, element(&scratch_stacks, frame->number),
				   runs_32_bit_code(registers) ? 4 : 8 };
	const struct pk_site *site = element(&sites, frame->site);
	__u64 sp = kernel_word(registers + REG_SP);

	if (!walk.stack || !site)
		return 0;
	if (frame->returned_from)
		add_user_frame(walk.stack, frame->returned_from);
	add_user_frame(walk.stack, kernel_word(registers + REG_IP));
	if (settings.stacks == PK_STACKS_LEAF)
		return 0;
	frame->cursor[TRAMPOLINE] = return_trampoline();
	frame->cursor[NEXT_FRAME] = kernel_word(registers + REG_FP);
	add_direct_caller(&walk, site, sp);
	if (frame->cursor[NEXT_FRAME] >= sp)
		bpf_loop(PK_MAX_WALKED_FRAMES - walk.stack->head.user_count, follow_frame_pointer, &walk, 0);
	return 0;
}

static __always_inline bool store_stack(struct frame *frame, struct pk_walked_stack *stack)
{
	bool is_hashed = settings.stacks == PK_STACKS_BUILD_ID && !is_for_sleeper(frame);

	if (!is_hashed)
		pk_hash_stack(frame);
	__u64 id = stack_id_of(frame);
	const struct pk_walked_stack *stored = bpf_map_lookup_elem(&stacks, &id);

	if (stored) {
		if (is_hashed)
			replace_if_better(frame, stack, stored);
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

STAGE int pk_fill_stack(struct frame *frame)
{
	if (!frame || settings.stacks == PK_STACKS_NONE)
		return 0;
	struct pk_walked_stack *stack = element(&scratch_stacks, frame->number);
	struct pk_event *event = event_of(frame);

	if (!stack || !event)
		return 0;
	bool has_user_stack = !task_has_flag(task_of(frame), PF_KTHREAD) &&
			      kernel_word(user_registers_of(frame) + REG_IP) && !is_between_programs(task_of(frame));

	stack->head.time_ns = bpf_ktime_get_ns();
	stack->head.pid = frame->pid;
	if (settings.stacks == PK_STACKS_SNAPSHOT && has_user_stack) {
		if (pk_send_snapshot(frame)) {
			set_slot(event, settings.stack_slot, frame->value, false, false);
			return 0;
		}
		COUNT(stacks_degraded);
	}
	if (has_user_stack && !(settings.stacks == PK_STACKS_LEAF && stack->head.kernel_count))
		pk_walk_user_stack(frame);
	if (lacks_copy(frame))
		return 0;
	if (store_stack(frame, stack))
		set_slot(event, settings.stack_slot, stack_id_of(frame), false, false);
	else
		COUNT(stacks_lost);
	return 0;
}

/*
 * The kernel's unwinder often misses the traced function. At a kretprobe it has left the stack, some kernels' fprobes
 * start from its caller, and on newer kernels it jumps to an fexit trampoline, and so pushes no return address. So its
 * address is put first, and user/symbolize/kernel_stack.c drops it where the unwinder has found it too.
 */
static __always_inline __u16 take_kernel_frames(void *context, const struct frame *frame, __u64 *addresses,
						bool unwinds)
{
	const __u64 size = sizeof(*addresses) * (settings.stacks == PK_STACKS_LEAF ? 1 : PROBEKIT_MAX_KERNEL_FRAMES);
	const struct pk_site *site = element(&sites, frame->site);
	long used;

	if (site && (site->flags & PK_SITE_KERNEL) && frame->registers[TRACED_FUNCTION]) {
		addresses[0] = frame->registers[TRACED_FUNCTION];
		used = unwinds ? bpf_get_stack(context, addresses + 1, size - sizeof(*addresses), 0) : 0;
		return 1 + (used > 0 ? used / sizeof(*addresses) : 0);
	}
	used = unwinds ? bpf_get_stack(context, addresses, size, 0) : 0;
	return used > 0 ? used / sizeof(*addresses) : 0;
}

/* The kernel's own walkers need the program's context, which cannot be passed to a stage. */
static __always_inline void walk_in_kernel(void *context, struct frame *frame, bool wants_kernel_frames)
{
	struct probekit_stack *stack = element(&scratch_stacks, frame->number);

	if (!stack)
		return;
	stack->head.kernel_count = take_kernel_frames(context, frame, stack->head.kernel, wants_kernel_frames);
	stack->head.user_count = 0;
	if (settings.stacks == PK_STACKS_BUILD_ID)
		take_pinned_frames(context, frame, stack, !is_between_programs(current_task()));
}
