/* Where an event goes once it has passed the filter: into the totals, to user space, or both. */
#pragma once

#include "ring.h"
#include "totals.h"

static __always_inline bool is_within_limit(void)
{
	__u64 place = __sync_fetch_and_add(&control.passed, 1) + 1;

	if (place == settings.event_limit)
		notify((struct pk_control_event){ .kind = PK_CONTROL_LIMIT });
	return place <= settings.event_limit;
}

static __always_inline void total_event(struct frame *frame, struct pk_event *event)
{
	if (settings.stacks == PK_STACKS_SNAPSHOT && settings.stack_key != PK_NO_SLOT &&
	    has_bit(event->readable, settings.stack_slot) && (*slot_in(event, settings.stack_slot) & PK_SNAPSHOT_ID)) {
		if (send_event(event, PK_EVENT_TO_TOTAL))
			return;
		event->readable &= ~(1ULL << settings.stack_slot % PK_MAX_SLOTS);
		COUNT(stacks_lost);
	}
	if (settings.totals_by_probe_only && settings.sum_slot == PK_NO_SLOT && !settings.has_off_cpu)
		count_by_probe(event->probe);
	else
		pk_add_to_totals(frame);
}

static __always_inline int sink(struct frame *frame, struct pk_event *event)
{
	/* A limit counts whole call graphs. */
	bool is_limited = !settings.has_graph || (event->flags & (PK_EVENT_ROOT | PK_EVENT_REJECTED)) == PK_EVENT_ROOT;

	/* In a profile it counts samples, not waits. */
	if (settings.has_off_cpu && (event->flags & PK_EVENT_SPAN))
		is_limited = false;
	if (settings.event_limit && is_limited && !is_within_limit())
		return 0;
	if (settings.totals)
		total_event(frame, event);
	if (!settings.streams || (settings.streams_slowest && event->duration_ns < control.slowest_floor_ns))
		return 0;
	if (!send_event(event, PK_EVENT_TO_SHOW) && !(event->flags & PK_EVENT_REJECTED))
		COUNT(lost);
	return 0;
}

STAGE int pk_sink(struct frame *frame)
{
	if (!frame || settings.only_counts)
		return 0;
	struct pk_event *event = event_of(frame);

	return event ? sink(frame, event) : 0;
}
