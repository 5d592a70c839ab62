/* Phases: a thread's state is the innermost phase that one probe has started and another has not yet ended. */
#pragma once

#include "core/thread.h"

struct phase_walk {
	struct scratch *scratch;
	struct thread *thread;
	__u32 id, site_flags;
};

static __always_inline struct phase *phase_at(struct thread *thread, __u64 place)
{
	return &thread->phases[place % PK_MAX_OPEN_PHASES];
}

/*
 * A start that is no deeper in the stack than an open one of the same phase shows that the old one's end was skipped.
 */
static long find_abandoned_phase(__u32 place, struct phase_walk *walk)
{
	struct phase *phase = phase_at(walk->thread, place);

	if (phase->id != walk->id || phase->depth > walk->scratch->depth)
		return 0;
	walk->thread->phase_count = place;
	walk->thread->phases_dropped = 0;
	return 1;
}

GLOBAL int pk_start_phase(struct scratch *scratch, __u32 id, __u32 site_flags)
{
	if (!scratch || !settings.has_phases)
		return 0;
	struct phase_walk walk = { scratch, find_or_add_owner(scratch), id, site_flags };

	if (!walk.thread)
		return 0;
	if (!(site_flags & PK_SITE_ALWAYS_NESTS))
		bpf_loop(walk.thread->phase_count, find_abandoned_phase, &walk, 0);
	if (walk.thread->phase_count >= PK_MAX_OPEN_PHASES) {
		walk.thread->phases_dropped++;
		COUNT(untracked);
		return 0;
	}
	/* A sample can interrupt this, so write the phase before raising the count. */
	*phase_at(walk.thread, walk.thread->phase_count) = (struct phase){ scratch->depth, id };
	barrier();
	walk.thread->phase_count++;
	return 0;
}

/* An end belongs to the phase that began in the same stack frame, or else to the innermost with its id. */
static long find_ended_phase(__u32 place, struct phase_walk *walk)
{
	struct phase *phase = phase_at(walk->thread, place);
	struct state_scratch *state = &walk->scratch->state;

	if (phase->id == walk->id && !state->began_in_this_frame) {
		state->ended_phase = place;
		state->began_in_this_frame =
			phase->depth == walk->scratch->depth && !(walk->site_flags & PK_SITE_ALWAYS_NESTS);
	}
	return 0;
}

/* A later phase may overlap the one that ends, and goes on, unless the frame that began it has gone. */
static long keep_later_phase(__u32 place, struct phase_walk *walk)
{
	struct phase *phase = phase_at(walk->thread, place);
	struct state_scratch *state = &walk->scratch->state;

	if (place > state->ended_phase && phase->depth >= walk->scratch->depth)
		*phase_at(walk->thread, state->phases_kept++) = *phase;
	return 0;
}

GLOBAL int pk_end_phase(struct scratch *scratch, __u32 id, __u32 site_flags)
{
	if (!scratch || !settings.has_phases)
		return 0;
	struct phase_walk walk = { scratch, find_owner(scratch), id, site_flags };

	if (!walk.thread)
		return 0;
	scratch->state.ended_phase = NO_PHASE;
	scratch->state.began_in_this_frame = false;
	bpf_loop(walk.thread->phase_count, find_ended_phase, &walk, 0);
	/*
	 * While some phases are too deep to be stored, an end is taken for one of those. But an end that exactly
	 * matches a stored phase shows that they are all over.
	 */
	if (walk.thread->phases_dropped && !scratch->state.began_in_this_frame) {
		walk.thread->phases_dropped--;
		return 0;
	}
	if (scratch->state.ended_phase == NO_PHASE)
		return 0;
	scratch->state.phases_kept = scratch->state.ended_phase;
	bpf_loop(walk.thread->phase_count, keep_later_phase, &walk, 0);
	walk.thread->phase_count = scratch->state.phases_kept;
	walk.thread->phases_dropped = 0;
	return 0;
}
