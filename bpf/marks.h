/* The sources of state that probes set: marks and phases. */
#pragma once

#include "thread.h"
#include "values.h"

STAGE int pk_set_mark(struct frame *frame, struct pk_site *site)
{
	if (!frame || !site || !settings.has_marks)
		return 0;
	struct thread *thread = tracked_thread();
	struct pk_fetch *fetch = element(&fetches, site->mark_value);
	struct pk_event *event = event_of(frame);

	if (!thread || !fetch || !event)
		return 0;
	__u64 copy = mark_copy(thread, site->mark, 1);
	struct mark *mark = &thread->marks[copy];

	clear_event(event);
	if (fetch->length_slot != PK_NO_SLOT)
		pk_fill_slot(frame, site->mark_value - 1);
	int length = pk_fetch(frame, fetch);

	if (length < 0) {
		mark->state = MARK_UNREADABLE;
	} else if (settings.mark_text_size && (fetch->flags & PK_FETCH_TEXT)) {
		bpf_probe_read_kernel_str(mark_text(thread, copy), at_most(length, settings.mark_text_size - 1) + 1,
					  text_at(event, event->size));
		mark->is_cut = frame->is_cut;
		mark->state = MARK_TEXT;
	} else {
		mark->value = frame->value;
		mark->is_negative = frame->is_negative;
		mark->state = MARK_NUMBER;
	}
	barrier();
	thread->copy_in_use[site->mark % PK_MAX_MARKS] ^= 1;
	return 0;
}

struct phase_walk {
	struct frame *frame;
	struct thread *thread;
	__u32 id, site_flags;
};

enum phase_cursor {
	PHASE_FOUND, /* its place plus one */
	PHASE_IS_EXACT,
	PHASES_KEPT,
};

static __always_inline struct phase *phase_at(struct thread *thread, __u64 place)
{
	return &thread->phases[place % PK_MAX_OPEN_PHASES];
}

/* As with spans: a start no deeper than an open one of the same phase shows that the old one was abandoned. */
static long find_abandoned_phase(__u32 place, struct phase_walk *walk)
{
	struct phase *phase = phase_at(walk->thread, place);

	if (phase->id != walk->id || phase->depth > walk->frame->depth)
		return 0;
	walk->thread->phase_count = place;
	walk->thread->phases_dropped = 0;
	return 1;
}

STAGE int pk_start_phase(struct frame *frame, __u32 id, __u32 site_flags)
{
	if (!frame || !settings.has_phases)
		return 0;
	struct phase_walk walk = { frame, tracked_thread(), id, site_flags };

	if (!walk.thread)
		return 0;
	if (!(site_flags & PK_SITE_ALWAYS_NESTS))
		bpf_loop(walk.thread->phase_count, find_abandoned_phase, &walk, 0);
	if (walk.thread->phase_count >= PK_MAX_OPEN_PHASES) {
		walk.thread->phases_dropped++;
		COUNT(untracked);
		return 0;
	}
	/* A sample can interrupt this, so the phase is whole before it is counted. */
	*phase_at(walk.thread, walk.thread->phase_count) = (struct phase){ frame->depth, id };
	barrier();
	walk.thread->phase_count++;
	return 0;
}

/* The one that began in this stack frame, else the innermost. */
static long find_ended_phase(__u32 place, struct phase_walk *walk)
{
	struct phase *phase = phase_at(walk->thread, place);
	__u64 *cursor = walk->frame->cursor;

	if (phase->id == walk->id && !cursor[PHASE_IS_EXACT]) {
		cursor[PHASE_FOUND] = place + 1;
		cursor[PHASE_IS_EXACT] =
			phase->depth == walk->frame->depth && !(walk->site_flags & PK_SITE_ALWAYS_NESTS);
	}
	return 0;
}

/* A later phase may overlap the one that ends, and goes on, unless the frame that began it has gone. */
static long keep_later_phase(__u32 place, struct phase_walk *walk)
{
	struct phase *phase = phase_at(walk->thread, place);
	__u64 *cursor = walk->frame->cursor;

	if (place >= cursor[PHASE_FOUND] && phase->depth >= walk->frame->depth)
		*phase_at(walk->thread, cursor[PHASES_KEPT]++) = *phase;
	return 0;
}

STAGE int pk_end_phase(struct frame *frame, __u32 id, __u32 site_flags)
{
	if (!frame || !settings.has_phases)
		return 0;
	struct phase_walk walk = { frame, known_thread(), id, site_flags };

	if (!walk.thread)
		return 0;
	frame->cursor[PHASE_FOUND] = frame->cursor[PHASE_IS_EXACT] = 0;
	bpf_loop(walk.thread->phase_count, find_ended_phase, &walk, 0);
	/* The end of a phase that did find room shows that those beyond it are over, even if their ends were skipped.
	 */
	if (walk.thread->phases_dropped && !frame->cursor[PHASE_IS_EXACT]) {
		walk.thread->phases_dropped--;
		return 0;
	}
	if (!frame->cursor[PHASE_FOUND])
		return 0;
	frame->cursor[PHASES_KEPT] = frame->cursor[PHASE_FOUND] - 1;
	bpf_loop(walk.thread->phase_count, keep_later_phase, &walk, 0);
	walk.thread->phase_count = frame->cursor[PHASES_KEPT];
	walk.thread->phases_dropped = 0;
	return 0;
}
