/*
 * Unwinds a user stack by the tables that user space has made from each file's call frame information.
 *
 * A frame is added only once its address is known to be in code, and a walk that cannot go on says so. It never falls
 * back to the frame pointer in a file that has a table, as that would skip callers.
 */
#pragma once

#include "stack/table/files.h"
#include "stack/table/frames.h"
#include "stack/table/go.h"
#include "stack/table/rules.h"
#include "stack/table/step.h"

struct walk_context {
	struct scratch *scratch;
	struct table_walk *walk;
	struct pk_walked_stack *stack;
};

static __always_inline void step_to_caller(struct scratch *scratch, struct table_walk *walk,
					   const struct pk_unwind_rule *rule)
{
	__u8 kind = rule->kind;

	if (rule->flags & PK_RULE_LEAVES_GOROUTINE)
		walk->left_goroutine = true;
	/* A pin's reader checks each such step against the file's rules. */
	if (kind == PK_RULE_NO_TABLE && settings.stacks == PK_STACKS_BUILD_ID && current_code(walk)->file.has_build_id)
		kind = PK_RULE_FRAME_POINTER;
	if (kind == PK_RULE_ORDINARY ||
	    (kind > PK_RULE_ORDINARY && pk_switch_go_stack(scratch, walk, kind, rule->cfa_offset)))
		step_by_rule(scratch, walk, rule);
	else if (kind == PK_RULE_FRAME_POINTER)
		pk_step_by_frame_pointer(scratch, walk);
	else if (kind == PK_RULE_OUTERMOST)
		walk->outcome = WALK_WHOLE;
	else if (kind == PK_RULE_NEEDS_COPY || kind == PK_RULE_NO_TABLE)
		walk->outcome = WALK_NEEDS_COPY;
	else if (kind < PK_RULE_ORDINARY)
		walk->outcome = WALK_CUT;
}

static long unwind_frame(__u32 depth __attribute__((unused)), struct walk_context *context)
{
	struct scratch *scratch = context->scratch;
	struct table_walk *walk = context->walk;
	/* A call may be a function's last instruction, so its rule is that of the byte before the return address. */
	__u64 address = walk->pc - (walk->is_return & !walk->has_returned);

	if (!is_in_range(address, current_code(walk)->start, current_code(walk)->end))
		pk_enter_code(scratch, walk, address);
	const struct code *code = current_code(walk);
	const struct pk_unwind_rule *rule = element(&table_rules, rule_number_at(code, address));

	if (!rule || (!walk->is_innermost && (rule->kind == PK_RULE_NOT_CODE || !code->end))) {
		walk->outcome = rule && rule->kind == PK_RULE_NEEDS_COPY ? WALK_NEEDS_COPY : WALK_CUT;
		return 1;
	}
	if (!add_unwound_frame(scratch, walk, context->stack, walk->pc,
			       !walk->is_return || (rule->flags & PK_RULE_IS_SIGNAL_FRAME))) {
		walk->outcome = settings.stacks == PK_STACKS_BUILD_ID ? WALK_CUT : WALK_NEEDS_COPY;
		return 1;
	}
	step_to_caller(scratch, walk, rule);
	walk->pc &= RETURN_ADDRESS_MASK;
	if (walk->pc == walk->trampoline)
		pk_undo_return_probe(scratch, walk);
	walk->is_innermost = false;
	walk->has_returned = false;
	return walk->outcome != WALK_GOES_ON || lacks_copy(scratch) ? 1 : 0;
}

GLOBAL int pk_begin_walk(struct scratch *scratch, struct table_walk *walk)
{
	if (!scratch || !walk || !settings.has_unwind_tables)
		return 0;
	const __u64 *registers = walk->registers;

	bpf_probe_read_kernel(walk->registers, sizeof(walk->registers), user_registers_of(scratch));
	walk->pc = scratch->shown_ip ?: registers[REG_IP];
	walk->sp = registers[REG_SP];
	walk->followed[PK_FOLLOWED_FP] = (struct followed_register){ registers[REG_FP], REGISTER_KNOWN };
	walk->followed[PK_FOLLOWED_SPARE] = (struct followed_register){ registers[REG_SPARE], REGISTER_KNOWN };
	walk->word_size = sizeof(__u64);
#ifdef USER32_CS
	if ((__u16)registers[REG_CS] == USER32_CS)
		walk->word_size = sizeof(__u32);
#endif
	/* At a return probe the call is over, and an i386 callee may have popped its arguments. */
	walk->has_returned = scratch->returned_from != 0;
	walk->is_return = walk->has_returned;
	walk->is_innermost = true;
	walk->interrupted_at = 0;
	walk->block_size = 0;
	walk->is_on_chain = false;
	walk->sp_is_lost = false;
	walk->outcome = WALK_GOES_ON;
	walk->has_generated_code = false;
	walk->goroutine_sp = 0;
	walk->system_sp = 0;
	walk->left_goroutine = false;
	walk->key_without_table = 0;
	forget_stale_mappings(scratch, walk);
	return 0;
}

/* Adds the user frames to the hit's stack and to its hash. Gives an enum walk_outcome. */
GLOBAL int pk_unwind_by_tables(struct scratch *scratch)
{
	if (!scratch || !settings.has_unwind_tables)
		return WALK_CUT;
	struct walk_context context = { scratch, element(&scratch_walks, scratch->number),
					element(&scratch_stacks, scratch->number) };

	if (!context.walk || !context.stack)
		return WALK_CUT;
	pk_begin_walk(scratch, context.walk);
	if (scratch->returned_from) {
		pk_enter_code(scratch, context.walk, scratch->returned_from);
		add_unwound_frame(scratch, context.walk, context.stack, scratch->returned_from, true);
	}
	bpf_loop(PK_MAX_UNWOUND_FRAMES, unwind_frame, &context, 0);
	end_frames(scratch, context.walk, context.stack);
	return context.walk->outcome;
}
