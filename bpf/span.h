/*
 * Spans. A start stores its event; the end takes it back, adds the duration, and sends it on to the filter.
 *
 * Spans that never end are normal, so nothing here waits for one. The table evicts its oldest entry when full, and
 * "unfinished" is started less finished.
 *
 * A span is kept under its --match key, under the stack pointer of a user function's call, or else in its thread's
 * list.
 */
#pragma once

#include "filter.h"
#include "sink.h"
#include "span_levels.h"
#include "values.h"

/* A --match key is sought in its own process first, as forked workers reuse keys. This finds it in another. */
MAP(match_pids, LRU_HASH, sizeof(__u64), sizeof(__u32), 0);

/* A single step takes far less. After a longer time the function itself has waited, as for a page from disk. */
#define LONGEST_STEP_NS 100000

/* Only a user thread's own code can move it to another stack. Go's spans belong to goroutines. */
static __always_inline bool may_switch_stacks(const struct pk_site *site)
{
	return !settings.has_match && !(site->flags & (PK_SITE_KERNEL | PK_SITE_GO | PK_SITE_ALWAYS_NESTS));
}

/* Reusing a thread's entry costs far less than adding and deleting one. Nothing would remove a goroutine's. */
static __always_inline struct pk_span *kept_span(struct frame *frame, const struct pk_site *site)
{
	return settings.keeps_ended_spans && !(site->flags & PK_SITE_GO) ? span_at(frame, 0) : NULL;
}

struct text_hash {
	struct frame *frame;
	struct pk_event *event;
};

static long hash_byte(__u32 index, struct text_hash *hash)
{
	hash->frame->value = mix(hash->frame->value, (__u8)*text_at(hash->event, hash->event->size + index));
	return 0;
}

/* Leaves the --match value, or its text's hash, in frame->value. */
STAGE int pk_fetch_match(struct frame *frame, __u32 index)
{
	if (!frame || !settings.has_match)
		return false;
	struct text_hash hash = { frame, event_of(frame) };
	struct pk_fetch *fetch = element(&fetches, index);

	if (!hash.event || !fetch)
		return false;
	if (fetch->length_slot != PK_NO_SLOT)
		pk_fill_slot(frame, index - 1);
	int length = pk_fetch(frame, fetch);

	/* Two keys that differ only after a cut would pair the wrong ends. */
	if (length < 0 || frame->is_cut)
		return false;
	if (settings.reads_text && (fetch->flags & PK_FETCH_TEXT)) {
		frame->value = length;
		bpf_loop(length, hash_byte, &hash, 0);
	}
	return true;
}

static __always_inline bool make_span_key(struct frame *frame, const struct pk_site *site, __u32 pair, __u32 match)
{
	frame->span.pid = frame->pid;
	frame->span.pair = pair;
	frame->span.owner = site->flags & PK_SITE_GO ? frame->registers[REG_GOROUTINE] : bpf_get_current_task();
	if (!settings.has_match)
		return true;
	bool is_readable = pk_fetch_match(frame, match);

	frame->span.owner = frame->value;
	return is_readable;
}

static long drop_if_abandoned(__u32 step, struct span_walk *walk)
{
	struct frame *frame = walk->frame;
	const struct pk_span *span = span_at(frame, frame->cursor[LEVELS_OPEN] - 1);

	if (span && (walk->is_kernel ? span->depth != frame->depth : span->depth > frame->depth))
		return 1;
	drop_innermost(step, walk);
	return 0;
}

/* A start that does not count is muted. It is stored all the same, or its end would take another span, or none. */
STAGE int pk_start_span(struct frame *frame, struct pk_site *site, __u32 is_muted)
{
	if (!frame || !site || !settings.has_spans)
		return 0;
	struct span_walk walk = { frame, site->flags & PK_SITE_KERNEL };
	struct pk_span *span = element(&scratch_spans, frame->number);

	if (settings.event_limit && control.passed >= settings.event_limit)
		is_muted = true;
	if (!is_muted)
		COUNT(spans_started);
	if (!is_muted && (site->flags & PK_SITE_NEVER_RETURNS))
		__sync_fetch_and_add(&control.endless_calls, 1);
	if (!span || !make_span_key(frame, site, site->started_pair, site->start_match))
		return 0;
	if (site->flags & PK_SITE_SPAN_BY_FRAME)
		frame->span.owner = frame->depth;
	struct pk_span *kept = site->flags & PK_SITE_SPAN_BY_FRAME ? NULL : kept_span(frame, site);

	if (kept && !kept->levels) {
		*kept = (struct pk_span){ .depth = frame->depth, .levels = 1, .is_muted = is_muted };
		copy_event(event_in(kept), event_in(span));
		event_in(kept)->time_ns = bpf_ktime_get_ns();
		return 0;
	}
	frame->cursor[LEVELS_OPEN] = 0;
	if (settings.has_match) {
		__u64 key = mix(frame->span.owner, frame->span.pair);
		__u32 pid = frame->pid;

		bpf_map_update_elem(&match_pids, &key, &pid, BPF_ANY);
	} else if (!(site->flags & PK_SITE_SPAN_BY_FRAME) && count_levels(frame)) {
		if (may_switch_stacks(site))
			pk_settle_spans(frame, frame->depth);
		else if (!(site->flags & PK_SITE_ALWAYS_NESTS))
			bpf_loop(frame->cursor[LEVELS_OPEN], drop_if_abandoned, &walk, 0);
	}
	__u64 level = frame->cursor[LEVELS_OPEN];

	if (level)
		store_levels(frame, level + 1);
	*span = (struct pk_span){
		.depth = frame->depth, .levels = 1, .is_kernel = walk.is_kernel, .is_muted = is_muted
	};
	struct pk_span_key key = { frame->span.owner, frame->span.pid, frame->span.pair, level };

	/* Taken last, so that the duration holds as little of our own work as it can. */
	event_in(span)->time_ns = bpf_ktime_get_ns();
	bpf_map_update_elem(&spans, &key, span, BPF_ANY);
	return 0;
}

static long find_same_frame(__u32 step, struct span_walk *walk)
{
	struct frame *frame = walk->frame;
	const struct pk_span *span = span_at(frame, frame->cursor[LEVELS_OPEN] - 1 - step);

	if (!span)
		return 0;
	if (frame->depth - span->depth <= CALLEE_POPPED) {
		frame->cursor[LEVEL_FOUND] = frame->span.level + 1;
		return 1;
	}
	return !walk->is_kernel && span->depth > frame->depth ? 1 : 0;
}

static __always_inline void find_matched_process(struct frame *frame)
{
	__u64 key = mix(frame->span.owner, frame->span.pair);
	const __u32 *pid = span_at(frame, 0) ? NULL : bpf_map_lookup_elem(&match_pids, &key);

	if (pid)
		frame->span.pid = *pid;
}

static __always_inline bool restore_event(struct frame *frame, struct pk_span *span)
{
	struct pk_event *event = event_of(frame), *stored = event_in(span);

	return event && stored && copy_event(event, stored);
}

enum span_outcome {
	SPAN_UNMATCHED,
	SPAN_MUTED,
	SPAN_TAKEN,
};

static __always_inline enum span_outcome take_event(struct frame *frame, struct pk_span *span)
{
	if (!span)
		return SPAN_UNMATCHED;
	return !span->is_muted && restore_event(frame, span) ? SPAN_TAKEN : SPAN_MUTED;
}

/* Of two threads that end one key at once, only one can delete it. */
static __always_inline enum span_outcome take_level(struct frame *frame, __u64 level)
{
	enum span_outcome outcome = take_event(frame, span_at(frame, level));

	return delete_span(frame) ? outcome : SPAN_UNMATCHED;
}

static __always_inline enum span_outcome take_nearest(struct frame *frame)
{
	pk_find_nearest_span(frame);
	if (!frame->cursor[LEVEL_FOUND])
		return SPAN_UNMATCHED;
	enum span_outcome outcome = take_event(frame, span_at(frame, frame->cursor[LEVEL_FOUND] - 1));

	pk_settle_spans(frame, frame->cursor[FOUND_DEPTH]);
	return outcome;
}

/* Moves the event of the span that this hit ends into the frame. Those nested in it were abandoned. */
STAGE int pk_take_span(struct frame *frame, struct pk_site *site)
{
	if (!frame || !site || !settings.has_spans)
		return SPAN_UNMATCHED;
	struct span_walk walk = { frame, site->flags & PK_SITE_KERNEL };

	if (!make_span_key(frame, site, site->ended_pair, site->end_match))
		return SPAN_UNMATCHED;
	if ((site->flags & PK_SITE_SPAN_BY_FRAME) && (site->flags & PK_SITE_RETURN)) {
		frame->span.owner = frame->depth;
		if (!span_at(frame, 0))
			frame->span.owner -= CALLEE_POPPED;
		return take_level(frame, 0);
	}
	struct pk_span *kept = kept_span(frame, site);

	if (kept && kept->levels == 1 && !kept->is_displaced) {
		kept->levels = 0;
		return take_event(frame, kept);
	}
	if (settings.has_match)
		find_matched_process(frame);
	const struct pk_span *innermost = count_levels(frame) ? span_at(frame, frame->cursor[LEVELS_OPEN] - 1) : NULL;

	if (may_switch_stacks(site) && !(innermost && innermost->is_kernel))
		return take_nearest(frame);
	if (!frame->cursor[LEVELS_OPEN] || (innermost && innermost->is_displaced))
		return SPAN_UNMATCHED;
	frame->cursor[LEVEL_FOUND] = site->flags & PK_SITE_ENDS_OWN_CALL ? 0 : frame->cursor[LEVELS_OPEN];
	if (!settings.has_match && !(site->flags & PK_SITE_ALWAYS_NESTS))
		bpf_loop(frame->cursor[LEVELS_OPEN], find_same_frame, &walk, 0);
	__u64 found = frame->cursor[LEVEL_FOUND];

	if (!found)
		return SPAN_UNMATCHED;
	bpf_loop(frame->cursor[LEVELS_OPEN] - found, drop_innermost, &walk, 0);
	if (found > 1)
		store_levels(frame, found - 1);
	return take_level(frame, found - 1);
}

/* Gives whether the frame now has the event of a span that counts. */
static __always_inline bool end_span(struct frame *frame, struct pk_site *site, struct pk_event *event)
{
	clear_event(event);
	int outcome = pk_take_span(frame, site);

	if (outcome == SPAN_TAKEN)
		COUNT(spans_finished);
	/* Where the start is its own end, the first hit has nothing to end. */
	else if (outcome == SPAN_UNMATCHED && !(site->roles & PK_ROLE_SPAN_START))
		COUNT(unmatched);
	return outcome == SPAN_TAKEN;
}

/* See exclude_single_step() in user/probe/call_helpers.c. */
STAGE int pk_restart_clock(struct frame *frame, struct pk_site *site)
{
	if (!frame || !site || !settings.has_spans)
		return 0;
	struct pk_span_key key = { frame->depth, frame->pid, site->ended_pair, 0 };
	struct pk_event *event = event_in(bpf_map_lookup_elem(&spans, &key));
	__u64 now = bpf_ktime_get_ns();

	if (event && now - event->time_ns < LONGEST_STEP_NS)
		event->time_ns = now;
	return 0;
}

static __always_inline void set_duration(struct pk_event *event, __u64 end_ns)
{
	event->duration_ns = end_ns > event->time_ns ? end_ns - event->time_ns : 0;
	event->flags |= PK_EVENT_SPAN;
}

/* Sends on the event of a span that has ended. */
STAGE int pk_finish_span(struct frame *frame, struct pk_site *site, __u64 end_ns)
{
	if (!frame || !site || (!settings.has_spans && !settings.has_off_cpu))
		return 0;
	struct pk_event *event = event_of(frame);

	if (!event)
		return 0;
	set_duration(event, end_ns);
	pk_fill_slots(frame, site->end_values.first, site->end_values.count);
	if (settings.has_graph) {
		/* Only the root is put to the filter, and its verdict goes for the calls under it. */
		if (frame->ends_root)
			event->flags |= pk_passes_filter(frame) ? PK_EVENT_ROOT : PK_EVENT_ROOT | PK_EVENT_REJECTED;
	} else if (settings.test_count && !pk_passes_filter(frame)) {
		return 0;
	}
	return pk_sink(frame);
}

struct span_sweep {
	struct frame *frame;
	__u64 keeps_kernel_spans;
};

static long drop_pair(__u32 pair, struct span_sweep *sweep)
{
	struct span_walk walk = { sweep->frame, false };

	sweep->frame->span.pair = pair;
	const struct pk_span *outermost = span_at(sweep->frame, 0);

	if (outermost && !outermost->levels)
		delete_span(sweep->frame);
	else if (outermost && !(outermost->is_kernel && sweep->keeps_kernel_spans))
		bpf_loop(count_levels(sweep->frame), drop_innermost, &walk, 0);
	return 0;
}

/* At a thread's exit, and at its exec, which the system call's own span outlives. */
STAGE int pk_drop_thread_spans(struct frame *frame, __u32 is_exec)
{
	if (!frame || !settings.has_spans || settings.has_match)
		return 0;
	struct span_sweep sweep = { frame, is_exec };

	frame->span.owner = bpf_get_current_task();
	frame->span.pid = frame->pid;
	bpf_loop(control.pair_count, drop_pair, &sweep, 0);
	return 0;
}
