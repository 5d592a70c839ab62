/*
 * The span stage. A start stores its event in the `spans` map. The end takes it back, and the driver sends it on with
 * its duration.
 *
 * Spans that never end are normal, so nothing here waits for one. The map evicts its oldest entry when full, and
 * "unfinished" is the number started minus the number finished. See bpf/unfinished.h for how they are reported.
 *
 * A span is stored under its --match key (stages/span/keys.h), under the stack pointer of a user function's call, or
 * else in its thread's list (stages/span/levels.h).
 */
#pragma once

#include "stages/span/keys.h"
#include "stages/span/waits.h"

/* A single step takes far less. After a longer time the function itself has waited, as for a page from disk. */
#define LONGEST_STEP_NS 100000

/* Only a user thread's own code can move it to another stack. Go's spans belong to goroutines. */
static __always_inline bool may_switch_stacks(const struct pk_site *site)
{
	return !is_keyed(site) && !(site->flags & (PK_SITE_KERNEL | PK_SITE_GO | PK_SITE_ALWAYS_NESTS));
}

/*
 * The thread's entry, if it stays in the map between spans: reusing one costs far less than adding and deleting it. A
 * goroutine's does not stay, as no exit would remove it.
 */
static __always_inline struct pk_span *kept_span(struct scratch *scratch, const struct pk_site *site)
{
	bool stays = settings.keeps_ended_spans && !(site->flags & (PK_SITE_GO | PK_SITE_SPAN_BY_PROCESS));

	return stays ? span_at(scratch, 0) : NULL;
}

/* Where one hit ends a span and starts the next, they share one instant, so that their durations leave no gap. */
static __always_inline __u64 start_time(const struct scratch *scratch, const struct pk_site *site)
{
	return site->roles & PK_ROLE_SPAN_END ? scratch->span.hit_ns : bpf_ktime_get_ns();
}

static long drop_if_abandoned(__u32 step, struct span_walk *walk)
{
	struct scratch *scratch = walk->scratch;
	const struct pk_span *span = span_at(scratch, scratch->span.open_levels - 1);

	if (span && (walk->is_kernel ? span->depth != scratch->depth : span->depth > scratch->depth))
		return 1;
	drop_innermost(step, walk);
	return 0;
}

/* By the site alone; a --match key has its own. */
static __always_inline enum pk_lifetime lifetime_at(const struct pk_site *site)
{
	if (site->flags & PK_SITE_SPAN_BY_FRAME)
		return PK_LIVES_WITH_THREAD;
	return site->flags & PK_SITE_KERNEL ? PK_LIVES_ON : PK_LIVES_WITH_PROGRAM;
}

/* What only --unfinished needs to know of a start. */
static __always_inline void note_start(struct scratch *scratch, const struct pk_site *site, struct pk_event *event)
{
	event->pid = scratch->pid;
	event->tid = scratch->tid;
	if (!(site->roles & PK_ROLE_SPAN_END))
		scratch->span.hit_ns = bpf_ktime_get_ns();
}

/* A start that does not count is muted. It is stored all the same, or its end would take another span, or none. */
GLOBAL int pk_start_span(struct scratch *scratch, struct pk_site *site, __u32 is_muted)
{
	if (!scratch || !site || !settings.has_spans)
		return 0;
	struct span_walk walk = { scratch, site->flags & PK_SITE_KERNEL };
	struct pk_span *span = element(&scratch_spans, scratch->number);

	if (settings.event_limit && control.passed >= settings.event_limit)
		is_muted = true;
	if (!is_muted)
		COUNT(spans_started);
	if (!is_muted && (site->flags & PK_SITE_NEVER_RETURNS))
		__sync_fetch_and_add(&control.endless_calls, 1);
	if (!span || !make_span_key(scratch, site, site->started_pair, site->start_match))
		return 0;
	if (site->flags & PK_SITE_SPAN_BY_FRAME)
		scratch->span.key.owner = scratch->depth;
	if (settings.unfinished)
		note_start(scratch, site, event_in(span));
	enum pk_lifetime lifetime = lifetime_at(site);
	struct pk_span *kept = site->flags & PK_SITE_SPAN_BY_FRAME ? NULL : kept_span(scratch, site);

	if (kept && !kept->levels) {
		*kept = (struct pk_span){
			.depth = scratch->depth, .levels = 1, .is_muted = is_muted, .lifetime = lifetime
		};
		copy_event(event_in(kept), event_in(span));
		event_in(kept)->time_ns = start_time(scratch, site);
		return 0;
	}
	scratch->span.open_levels = 0;
	if (settings.has_match) {
		lifetime = publish_key(scratch, site);
	} else if (!(site->flags & (PK_SITE_SPAN_BY_FRAME | PK_SITE_SPAN_BY_PROCESS)) && count_levels(scratch)) {
		if (may_switch_stacks(site))
			pk_settle_spans(scratch, scratch->depth);
		else if (!(site->flags & PK_SITE_ALWAYS_NESTS))
			bpf_loop(scratch->span.open_levels, drop_if_abandoned, &walk, 0);
	}
	__u64 level = scratch->span.open_levels;

	scratch->span.key.level = level;
	if (is_keyed(site) || (site->flags & PK_SITE_SPAN_BY_FRAME))
		abandon_span(scratch);
	if (level)
		store_levels(scratch, level + 1);
	*span = (struct pk_span){ .depth = scratch->depth,
				  .levels = 1,
				  .is_kernel = walk.is_kernel,
				  .is_muted = is_muted,
				  .lifetime = lifetime };
	struct pk_span_key key = { scratch->span.key.owner, scratch->span.key.pid, scratch->span.key.pair, level };

	/* Taken last, so that the duration holds as little of our own work as it can. */
	event_in(span)->time_ns = start_time(scratch, site);
	bpf_map_update_elem(&spans, &key, span, BPF_ANY);
	return 0;
}

static long find_same_frame(__u32 step, struct span_walk *walk)
{
	struct scratch *scratch = walk->scratch;
	const struct pk_span *span = span_at(scratch, scratch->span.open_levels - 1 - step);

	if (!span)
		return 0;
	if (scratch->depth - span->depth <= CALLEE_POPPED) {
		scratch->span.found_level = scratch->span.key.level;
		return 1;
	}
	return !walk->is_kernel && span->depth > scratch->depth ? 1 : 0;
}

enum span_outcome {
	SPAN_UNMATCHED,
	SPAN_MUTED,
	SPAN_TAKEN,
};

static __always_inline enum span_outcome take_event(struct scratch *scratch, struct pk_span *span)
{
	if (!span)
		return SPAN_UNMATCHED;
	return !span->is_muted && restore_event(scratch, span) ? SPAN_TAKEN : SPAN_MUTED;
}

/* Of two threads that end one key at once, only one can delete it. */
static __always_inline enum span_outcome take_level(struct scratch *scratch, __u64 level)
{
	enum span_outcome outcome = take_event(scratch, span_at(scratch, level));

	return delete_span(scratch) ? outcome : SPAN_UNMATCHED;
}

static __always_inline enum span_outcome take_nearest(struct scratch *scratch)
{
	pk_find_nearest_span(scratch);
	if (scratch->span.found_level == NO_LEVEL)
		return SPAN_UNMATCHED;
	struct pk_span *span = span_at(scratch, scratch->span.found_level);
	enum span_outcome outcome = take_event(scratch, span);

	/* It is removed with those that were nested in it, but is not abandoned as they are. */
	if (span)
		span->is_muted = true;
	pk_settle_spans(scratch, scratch->span.found_depth);
	return outcome;
}

/* Moves the event of the span that this hit ends into its scratch. Those nested in it were abandoned. */
GLOBAL int pk_take_span(struct scratch *scratch, struct pk_site *site, __u32 is_in_scope)
{
	if (!scratch || !site || !settings.has_spans)
		return SPAN_UNMATCHED;
	struct span_walk walk = { scratch, site->flags & PK_SITE_KERNEL };

	if (!make_span_key(scratch, site, site->ended_pair, site->end_match))
		return SPAN_UNMATCHED;
	if ((site->flags & PK_SITE_SPAN_BY_FRAME) && (site->flags & PK_SITE_RETURN)) {
		scratch->span.key.owner = scratch->depth;
		if (!span_at(scratch, 0))
			scratch->span.key.owner -= CALLEE_POPPED;
		return take_level(scratch, 0);
	}
	struct pk_span *kept = kept_span(scratch, site);

	if (kept && kept->levels == 1 && !kept->is_displaced) {
		kept->levels = 0;
		return take_event(scratch, kept);
	}
	if (settings.has_match)
		find_matched_process(scratch, site, is_in_scope);
	if (is_keyed(site))
		return take_level(scratch, 0);
	const struct pk_span *innermost =
		count_levels(scratch) ? span_at(scratch, scratch->span.open_levels - 1) : NULL;

	if (may_switch_stacks(site) && !(innermost && innermost->is_kernel))
		return take_nearest(scratch);
	if (!scratch->span.open_levels || (innermost && innermost->is_displaced))
		return SPAN_UNMATCHED;
	scratch->span.found_level = site->flags & PK_SITE_ENDS_OWN_CALL ? NO_LEVEL : scratch->span.open_levels - 1;
	if (!(site->flags & PK_SITE_ALWAYS_NESTS))
		bpf_loop(scratch->span.open_levels, find_same_frame, &walk, 0);
	__u64 found = scratch->span.found_level;

	if (found == NO_LEVEL)
		return SPAN_UNMATCHED;
	bpf_loop(scratch->span.open_levels - 1 - found, drop_innermost, &walk, 0);
	if (found > 0)
		store_levels(scratch, found);
	return take_level(scratch, found);
}

/* Gives whether the scratch now has the event of a span that counts. */
static __always_inline bool end_span(struct scratch *scratch, struct pk_site *site, struct pk_event *event,
				     bool is_in_scope)
{
	scratch->span.hit_ns = bpf_ktime_get_ns();
	clear_event(event);
	int outcome = pk_take_span(scratch, site, is_in_scope);

	if (outcome == SPAN_TAKEN)
		COUNT(spans_finished);
	/* Where the start is its own end, the first hit has nothing to end. */
	else if (outcome == SPAN_UNMATCHED && is_in_scope && !(site->roles & PK_ROLE_SPAN_START))
		COUNT(unmatched);
	return outcome == SPAN_TAKEN;
}

/*
 * After a uprobe the kernel may single-step the probed instruction, which would add to the duration. A second probe
 * after it restarts the span's clock. See exclude_single_step() in user/probe/call_helpers.c.
 */
GLOBAL int pk_restart_clock(struct scratch *scratch, struct pk_site *site)
{
	if (!scratch || !site || !settings.has_spans)
		return 0;
	struct pk_span_key key = { scratch->depth, scratch->pid, site->ended_pair, 0 };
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

struct span_sweep {
	struct scratch *scratch;
	__u64 keeps_kernel_spans;
};

static long drop_pair(__u32 pair, struct span_sweep *sweep)
{
	struct span_walk walk = { sweep->scratch, false };

	sweep->scratch->span.key.pair = pair;
	const struct pk_span *outermost = span_at(sweep->scratch, 0);

	if (outermost && !outermost->levels)
		delete_span(sweep->scratch);
	else if (outermost && !(outermost->is_kernel && sweep->keeps_kernel_spans))
		bpf_loop(count_levels(sweep->scratch), drop_innermost, &walk, 0);
	return 0;
}

/*
 * Drops a thread's open spans at its exit or exec, and with the last thread those of its process. An exec keeps kernel
 * spans, such as that of execve() itself.
 */
GLOBAL int pk_drop_thread_spans(struct scratch *scratch, __u32 is_exec, __u32 is_last)
{
	if (!scratch || !settings.has_spans || settings.has_match)
		return 0;
	struct span_sweep sweep = { scratch, is_exec };

	scratch->span.hit_ns = bpf_ktime_get_ns();
	scratch->span.key.owner = bpf_get_current_task();
	scratch->span.key.pid = scratch->pid;
	bpf_loop(control.pair_count, drop_pair, &sweep, 0);
	if (!settings.has_process_spans || !is_last)
		return 0;
	scratch->span.key.owner = PK_WHOLE_PROCESS;
	bpf_loop(control.pair_count, drop_pair, &sweep, 0);
	return 0;
}
