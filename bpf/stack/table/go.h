/*
 * Follows Go's runtime from one stack to another. Each thread (`m`) has a system stack (`g0`), on which it runs C code
 * and parts of the runtime. Whichever stack is left has its stack pointer saved in its `g.sched`.
 *
 *     systemstack, asmcgocall   call a function on the system stack; their own frame is on the goroutine's
 *     morestack                 does the same, and saves its caller's address and stack pointer
 *     cgocallback               has a frame on each stack. The goroutine's lies right under the asmcgocall that led to
 *                               it. The system stack's starts with the g0.sched.sp of any callback further out
 */
#pragma once

#include "stack/table/walk_state.h"

/* These are the same in every release that user/binary/go/runtime.c knows. */
#define GO_STACK_LOW 0
#define GO_STACK_HIGH 8
#define GO_SCHED_SP 56
#define GO_SCHED_PC 64
#define GO_M_G0 0

static __always_inline __u64 go_thread(const struct scratch *scratch, struct table_walk *walk)
{
	const struct code *code = current_code(walk);
	__u64 slot = code->file.go_g_slot;

	if (code->file.go_slot_kind == PK_GO_SLOT_IN_GOT)
		slot = stack_word(scratch, walk, code->base + slot);
	__u64 g = stack_word(scratch, walk, thread_pointer(task_of(scratch), false) + slot);

	return g ? stack_word(scratch, walk, g + current_code(walk)->file.go_g_m) : 0;
}

static __always_inline bool is_on_stack_of(const struct scratch *scratch, const struct table_walk *walk, __u64 g,
					   __u64 sp)
{
	return sp >= stack_word(scratch, walk, g + GO_STACK_LOW) && sp < stack_word(scratch, walk, g + GO_STACK_HIGH);
}

/* Moves walk->sp to the other stack, or gives up the walk. Gives whether the rule is then still to be applied. */
GLOBAL int pk_switch_go_stack(struct scratch *scratch, struct table_walk *walk, __u32 kind, __u32 frame_size)
{
	if (!scratch || !walk || !settings.has_unwind_tables)
		return false;
	__u64 m = go_thread(scratch, walk);
	__u64 g = m ? stack_word(scratch, walk, m + current_code(walk)->file.go_m_curg) : 0;

	/* From morestack a thread can go on to the scheduler, never to return. */
	if (kind == PK_RULE_GO_MORESTACK && m && (!g || walk->left_goroutine)) {
		walk->outcome = WALK_WHOLE;
		return false;
	}
	if (!g) {
		walk->outcome = WALK_CUT;
		return false;
	}
	if (kind == PK_RULE_GO_CALLBACK) {
		walk->goroutine_sp = walk->sp + frame_size;
		walk->sp = walk->system_sp
				   ?: stack_word(scratch, walk, stack_word(scratch, walk, m + GO_M_G0) + GO_SCHED_SP);
		walk->system_sp = stack_word(scratch, walk, walk->sp);
		return true;
	}
	/* It has switched back already. */
	if (is_on_stack_of(scratch, walk, g, walk->sp))
		return true;
	walk->sp = walk->goroutine_sp ?: stack_word(scratch, walk, g + GO_SCHED_SP);
	if (!walk->sp)
		walk->outcome = WALK_CUT;
	if (kind == PK_RULE_GO_SYSTEM_CALLER)
		return walk->sp != 0;
	walk->pc = stack_word(scratch, walk, g + GO_SCHED_PC);
	walk->interrupted_at = 0;
	walk->is_return = true;
	return false;
}
