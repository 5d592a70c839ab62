/*
 * --unfinished: a span whose end never came goes through
 *
 *     values (its duration; the rest of the end's are unreadable) -> filter -> sink
 *
 * One that was abandoned does so just after the hit that found it out (stages/span/abandoned.h). For those that are
 * still stored when their process or the trace ends, user space runs a program with each key. Either way the span is
 * deleted first, so none is reported twice.
 */
#pragma once

#include "stages/filter.h"
#include "stages/sink.h"
#include "stages/span.h"
#include "stages/values.h"

/* By reader, as a pin can have several at once. */
MAP(peeked, LRU_HASH, sizeof(__u32), sizeof(struct pk_peeked), 0);

/* Makes the span the scratch's event. Gives NULL if it cannot. */
static __always_inline struct pk_event *restore_unfinished(struct scratch *scratch, struct pk_span *span, __u64 now)
{
	struct pk_event *event = event_of(scratch);

	if (!event || !span || !pk_span_is_open(span) || !restore_event(scratch, span))
		return NULL;
	set_duration(event, known_open_until(span, now));
	event->flags |= PK_EVENT_UNFINISHED;
	return event;
}

static __always_inline void fill_unfinished(struct scratch *scratch, struct pk_event *event)
{
	const struct pk_site *site = element(&sites, control.unfinished_site);

	if (site)
		fill_values(scratch, event, &site->end_values, false);
}

/*
 * User space keeps the stack of a span's start until the span comes, but has room for only so many. Unless it hears of
 * those that will not come, they would push out the oldest, which are the stacks of a leak or of a hung call.
 */
static __always_inline void release_snapshot(struct pk_event *event)
{
	if (settings.stacks == PK_STACKS_SNAPSHOT && has_bit(event->readable, settings.stack_slot) &&
	    (*slot_in(event, settings.stack_slot) & PK_SNAPSHOT_ID))
		send_event(event, 0);
}

/* Moves the span under scratch->span.key into the scratch. As a call, it has left the stack before the sink needs it.
 */
GLOBAL int pk_take_unfinished(struct scratch *scratch, __u64 now)
{
	if (!scratch || !settings.unfinished)
		return false;
	if (!restore_unfinished(scratch, span_at(scratch, scratch->span.key.level), now) || !delete_span(scratch))
		return false;
	COUNT(spans_given_up);
	return true;
}

static __always_inline void report_span(struct scratch *scratch, __u64 now)
{
	struct pk_event *event = event_of(scratch);

	if (!event || !pk_take_unfinished(scratch, now))
		return;
	fill_unfinished(scratch, event);
	if (passes_filter(scratch, event, false))
		sink(scratch, event, false);
	release_snapshot(event);
}

struct abandoned_walk {
	struct scratch *scratch;
	__u64 now;
};

/* Spans are set aside from the innermost outwards, which is also the order in which they would have ended. */
static long report_one_abandoned(__u32 index, struct abandoned_walk *walk)
{
	walk->scratch->span.key = abandoned_key(walk->scratch, index);
	report_span(walk->scratch, walk->now);
	return 0;
}

/* The hit must be done with its own event. */
static __always_inline void report_abandoned(struct scratch *scratch)
{
	if (!settings.unfinished || !scratch->span.abandoned_count)
		return;
	struct abandoned_walk walk = { scratch, scratch->span.hit_ns };

	bpf_loop(scratch->span.abandoned_count, report_one_abandoned, &walk, 0);
	scratch->span.abandoned_count = 0;
}

/* The filter stage would count an undecided span again at each peek. */
static __always_inline bool would_pass_filter(struct scratch *scratch)
{
	__u32 row = settings.test_count ? 0 : PK_ACCEPT;

	for (__u32 i = 0; i < settings.test_count && row < PK_ACCEPT; i++)
		row = pk_test(scratch, row);
	return row == PK_ACCEPT;
}

static __always_inline bool peek_at_span(struct scratch *scratch, const struct pk_sweep *sweep)
{
	struct pk_event *event = restore_unfinished(scratch, bpf_map_lookup_elem(&spans, &sweep->key), sweep->now_ns);
	const void *key = element(&scratch_keys, scratch->number), *empty = element(&zeros, 0);
	__u32 sum = settings.sum_slot, hist = settings.hist_slot;

	if (!event || !key || !empty)
		return false;
	fill_unfinished(scratch, event);
	if (!would_pass_filter(scratch))
		return false;
	pk_make_key(scratch, false);
	bpf_map_update_elem(&peeked, &sweep->reader, empty, BPF_NOEXIST);
	struct pk_peeked *row = bpf_map_lookup_elem(&peeked, &sweep->reader);

	if (!row)
		return false;
	row->sum = *slot_in(event, sum);
	row->has_sum = sum != PK_NO_SLOT && has_bit(event->readable, sum);
	row->sum_is_negative = has_bit(event->negative, sum);
	row->hist = *slot_in(event, hist);
	row->has_hist = hist != PK_NO_SLOT && has_bit(event->readable, hist);
	row->hist_is_negative = has_bit(event->negative, hist);
	return !bpf_probe_read_kernel(row + 1, settings.key_size, key);
}

static __always_inline bool has_lost_its_program(const struct pk_sweep *sweep)
{
	const struct pk_event *event = event_in(bpf_map_lookup_elem(&spans, &sweep->key));

	return event && departed_before(PK_PROGRAM_LEFT, event->pid, event->time_ns, sweep->now_ns) < sweep->now_ns;
}

static __always_inline enum pk_sweep_answer sweep_span(const struct pk_sweep *sweep)
{
	enum pk_sweep_answer answer = PK_SWEEP_DONE;

	if (!settings.unfinished || (sweep->kind == PK_SWEEP_DEPARTED && !has_lost_its_program(sweep)))
		return PK_SWEEP_DONE;
	if (settings.ring_size && sweep->kind != PK_SWEEP_PEEK && ring_backlog() > settings.ring_size / 2)
		return PK_SWEEP_RING_IS_FULL;
	struct scratch *scratch = claim_scratch(control.unfinished_site, current_ids());

	if (!scratch)
		return PK_SWEEP_DONE;
	scratch->span.key = sweep->key;
	if (sweep->kind != PK_SWEEP_PEEK)
		report_span(scratch, sweep->now_ns);
	else if (settings.has_peeks && peek_at_span(scratch, sweep))
		answer = PK_SWEEP_HAS_ROW;
	release_scratch(scratch);
	return answer;
}
