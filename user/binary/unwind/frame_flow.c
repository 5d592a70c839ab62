/*
 * In stripped code we know neither where functions start, nor which calls never return, nor where jump tables lead. So
 * the depth of the stack is found twice: backwards from each return, and forwards from each known entry. The first
 * tells where a call is followed by another function's code, and reaches what no direct jump does. Where the two
 * disagree, the depth is left unknown.
 */
#include "binary/unwind/frame_flow.h"

#include <stdlib.h>

#include "base/vec.h"

/* Each pass carries a depth over one more backward jump. */
#define MAX_BACKWARD_PASSES 8
#define MAX_DEPTH (1 << 26)

struct solver {
	struct frame_flow *flow;
	struct flow_step **pending;
	size_t pending_count;
};

struct flow_step *frame_flow_at(const struct frame_flow *flow, uint64_t address)
{
	size_t count = array_count_up_to(flow->steps, flow->count, step.address, address);

	return count && flow->steps[count - 1].step.address == address ? &flow->steps[count - 1] : NULL;
}

static struct flow_step *next_of(const struct frame_flow *flow, struct flow_step *at)
{
	return at->step.flow < FLOW_JUMP && at + 1 < flow->steps + flow->count ? at + 1 : NULL;
}

static bool is_jump(const struct stack_step *step)
{
	return step->flow == FLOW_JUMP || step->flow == FLOW_BRANCH;
}

static int32_t depth_or_unknown(const struct frame_flow *flow, int64_t depth)
{
	return depth >= flow->word_size && depth < MAX_DEPTH ? (int32_t)depth : DEPTH_UNKNOWN;
}

static int32_t needed_by_successors(const struct frame_flow *flow, struct flow_step *at)
{
	const struct flow_step *next = next_of(flow, at);
	const struct flow_step *target = is_jump(&at->step) ? frame_flow_at(flow, at->step.target) : NULL;

	if (at->step.flow == FLOW_RETURN || (target && target->is_entry))
		return flow->word_size;
	/* A call needs an aligned stack, so what follows one at the depth of an entry is the next function. */
	if (at->step.flow == FLOW_CALL && next && next->needed_depth == flow->word_size)
		return DEPTH_UNKNOWN;
	if (next && next->needed_depth)
		return next->needed_depth;
	return target ? target->needed_depth : DEPTH_UNKNOWN;
}

static bool find_needed_depths(const struct frame_flow *flow)
{
	bool has_changed = false;

	for (struct flow_step *at = flow->steps + flow->count; at-- > flow->steps;) {
		if (at->needed_depth || at->step.sp_change != SP_MOVES)
			continue;
		int32_t after = needed_by_successors(flow, at);

		if (at->is_entry)
			at->needed_depth = flow->word_size;
		else if (after)
			at->needed_depth = depth_or_unknown(flow, (int64_t)after - at->step.growth);
		has_changed |= at->needed_depth != DEPTH_UNKNOWN;
	}
	return has_changed;
}

static int32_t moved(const struct frame_flow *flow, int32_t depth, int64_t growth)
{
	return depth ? depth_or_unknown(flow, depth + growth) : DEPTH_UNKNOWN;
}

static struct frame_state state_after(const struct frame_flow *flow, const struct flow_step *at)
{
	const struct stack_step *step = &at->step;
	struct frame_state state = at->before;

	if (step->sp_change != SP_MOVES)
		state.sp_depth = step->sp_change == SP_FROM_FP ? moved(flow, state.fp_depth, -(int64_t)step->fp_offset)
							       : DEPTH_UNKNOWN;
	int32_t loaded_from = moved(flow, state.sp_depth, -(int64_t)step->slot);

	state.sp_depth = moved(flow, state.sp_depth, step->growth);
	/* The ABI asks the first function of a program or a thread to do this. */
	state.is_outermost |= step->fp_change == FP_ZEROED && state.saved[PK_FOLLOWED_FP] == SAVED_NOWHERE;
	for (int i = 0; i < PK_FOLLOWED_REGISTERS; i++) {
		if (step->stored == i && state.saved[i] == SAVED_NOWHERE)
			state.saved[i] = moved(flow, state.sp_depth, -(int64_t)step->slot) ?: SAVED_LOST;
		else if (step->loaded == i && loaded_from && loaded_from == state.saved[i])
			state.saved[i] = SAVED_NOWHERE;
		else if ((step->written >> i & 1) && state.saved[i] == SAVED_NOWHERE)
			state.saved[i] = SAVED_LOST;
	}
	if (step->fp_change == FP_FROM_SP)
		state.fp_depth = moved(flow, state.sp_depth, -(int64_t)step->fp_offset);
	else if (step->written >> PK_FOLLOWED_FP & 1)
		state.fp_depth = DEPTH_UNKNOWN;
	return state;
}

static bool keep_if_equal(int32_t *known, int32_t other, int32_t unknown)
{
	if (*known == other || *known == unknown)
		return false;
	*known = unknown;
	return true;
}

/* Keeps only what holds on every path to the step. So a state changes a few times at most. */
static void reach(struct solver *solver, struct flow_step *at, struct frame_state state)
{
	struct frame_state *known = &at->before;
	bool has_changed = !known->is_reached || (known->is_outermost && !state.is_outermost);

	if (has_changed) {
		*known = state;
	} else if (!state.is_outermost) {
		has_changed |= keep_if_equal(&known->sp_depth, state.sp_depth, DEPTH_UNKNOWN);
		has_changed |= keep_if_equal(&known->fp_depth, state.fp_depth, DEPTH_UNKNOWN);
		for (int i = 0; i < PK_FOLLOWED_REGISTERS; i++)
			has_changed |= keep_if_equal(&known->saved[i], state.saved[i], SAVED_LOST);
	}
	if (has_changed && !at->is_pending) {
		at->is_pending = true;
		solver->pending[solver->pending_count++] = at;
	}
}

/* `push %rbp; mov %rsp, %rbp` */
static bool links_frame(const struct frame_flow *flow, struct flow_step *at)
{
	const struct flow_step *next = next_of(flow, at);

	return at->step.stored == PK_FOLLOWED_FP && at->step.growth && next && next->step.fp_change == FP_FROM_SP &&
	       !next->step.fp_offset;
}

static bool call_seems_to_return(const struct frame_flow *flow, struct flow_step *next, struct frame_state state)
{
	while (next->step.is_padding && !next->is_entry && next_of(flow, next))
		next++;
	if (next->is_entry || links_frame(flow, next))
		return false;
	if (next->needed_depth && state.sp_depth)
		return next->needed_depth == state.sp_depth;
	return !next->is_referenced && next->needed_depth != flow->word_size;
}

static void spread(struct solver *solver, struct flow_step *start, struct frame_state first)
{
	const struct frame_flow *flow = solver->flow;

	reach(solver, start, first);
	while (solver->pending_count) {
		struct flow_step *at = solver->pending[--solver->pending_count], *next = next_of(flow, at);
		struct flow_step *target = is_jump(&at->step) ? frame_flow_at(flow, at->step.target) : NULL;
		struct frame_state state = state_after(flow, at);

		at->is_pending = false;
		if (next && !next->is_entry && (at->step.flow != FLOW_CALL || call_seems_to_return(flow, next, state)))
			reach(solver, next, state);
		if (target && !target->is_entry)
			reach(solver, target, state);
	}
}

/* `in_switch` is the state at the function's last indirect jump. */
static struct frame_state guess_state(const struct frame_flow *flow, struct flow_step *at, struct frame_state in_switch)
{
	struct frame_state entry = { flow->word_size, .is_reached = true };
	bool has_frame = in_switch.sp_depth > flow->word_size || in_switch.fp_depth;

	if (at->needed_depth == flow->word_size || links_frame(flow, at))
		return entry;
	if (has_frame && (at->needed_depth ? at->needed_depth == in_switch.sp_depth : !at->is_referenced))
		return in_switch;
	if (at->needed_depth)
		return (struct frame_state){ at->needed_depth, .saved = { SAVED_LOST, SAVED_LOST },
					     .is_reached = true };
	return at->is_referenced ? entry : (struct frame_state){ 0 };
}

void frame_flow_solve(struct frame_flow *flow)
{
	struct solver solver = { flow, .pending = xcalloc(flow->count + 1, sizeof(struct flow_step *)) };
	struct flow_step *end = flow->steps + flow->count;
	struct frame_state in_switch = { 0 };

	for (int pass = 0; pass < MAX_BACKWARD_PASSES && find_needed_depths(flow); pass++)
		continue;
	for (struct flow_step *at = flow->steps; at < end; at++) {
		if (!at->is_entry)
			continue;
		struct frame_state given = at->before;

		at->before.is_reached = false;
		spread(&solver, at,
		       given.is_reached ? given : (struct frame_state){ flow->word_size, .is_reached = true });
	}
	for (struct flow_step *at = flow->steps; at < end; at++) {
		struct frame_state guess = { 0 };

		if (at->is_entry)
			in_switch = guess;
		if (!at->before.is_reached && !at->step.is_padding)
			guess = guess_state(flow, at, in_switch);
		if (guess.is_reached)
			spread(&solver, at, guess);
		if (at->step.flow == FLOW_INDIRECT_JUMP &&
		    (at->before.sp_depth > flow->word_size || at->before.fp_depth))
			in_switch = at->before;
	}
	for (struct flow_step *at = flow->steps; at < end; at++)
		if (!at->is_entry && at->needed_depth && at->before.sp_depth && at->needed_depth != at->before.sp_depth)
			at->before =
				(struct frame_state){ .is_reached = true, .is_outermost = at->before.is_outermost };
	free(solver.pending);
}
