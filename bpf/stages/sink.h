/* The sink stage: an event that has passed the filter goes into the totals, to user space, or both. */
#pragma once

#include "core/ring.h"
#include "stages/sink/totals.h"

static __always_inline bool is_within_limit(void)
{
	__u64 place = __sync_fetch_and_add(&control.passed, 1) + 1;

	if (place == settings.event_limit)
		send_control_event((struct pk_control_event){ .kind = PK_CONTROL_LIMIT });
	return place <= settings.event_limit;
}

/* A key with a snapshot in it is totalled in user space, which first has to unwind the stack. */
static __always_inline void total_event(struct scratch *scratch, struct pk_event *event)
{
	if (settings.stacks == PK_STACKS_SNAPSHOT && settings.stack_key != PK_NO_SLOT &&
	    has_bit(event->readable, settings.stack_slot) && (*slot_in(event, settings.stack_slot) & PK_SNAPSHOT_ID)) {
		if (send_event(event, PK_EVENT_TO_TOTAL))
			return;
		event->readable &= ~(1ULL << settings.stack_slot % PK_MAX_SLOTS);
		COUNT(stacks_lost);
	}
	if (settings.spills_rows && control.rows >= settings.max_rows && send_event(event, PK_EVENT_TO_TOTAL))
		return;
	if (settings.totals_by_probe_only && settings.sum_slot == PK_NO_SLOT && !settings.has_off_cpu)
		count_by_probe(event->probe);
	else
		pk_add_to_totals(scratch);
}

static __always_inline int total_and_send(struct scratch *scratch, struct pk_event *event)
{
	/* A limit counts whole call graphs. */
	bool is_limited = !settings.has_graph || (event->flags & (PK_EVENT_ROOT | PK_EVENT_REJECTED)) == PK_EVENT_ROOT;

	/* In a profile it counts samples, not waits. */
	if (settings.has_off_cpu && (event->flags & PK_EVENT_SPAN))
		is_limited = false;
	if (settings.event_limit && is_limited && !is_within_limit())
		return 0;
	if (settings.totals)
		total_event(scratch, event);
	if (!settings.streams || (settings.streams_slowest && event->duration_ns < control.slowest_floor_ns))
		return 0;
	if (!send_event(event, PK_EVENT_TO_SHOW) && !(event->flags & PK_EVENT_REJECTED))
		COUNT(lost);
	return 0;
}

GLOBAL int pk_sink(struct scratch *scratch)
{
	if (!scratch || settings.only_counts)
		return 0;
	struct pk_event *event = event_of(scratch);

	return event ? total_and_send(scratch, event) : 0;
}

static __always_inline void sink(struct scratch *scratch, struct pk_event *event, const bool inlines)
{
	if (inlines)
		total_and_send(scratch, event);
	else
		pk_sink(scratch);
}
