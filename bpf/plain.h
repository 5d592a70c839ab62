/*
 * The pipeline in one piece, for uprobes in a plan with no gate, state or stack. Against Spectre, a kernel may make
 * every return mispredict, and then the calls between the stages cost more than their work.
 */
#pragma once

#include "pipeline.h"

static __always_inline void fill_slots(struct frame *frame, struct pk_event *event, const struct pk_fetches *list)
{
	for (__u32 i = 0; i < settings.max_fetches && i < list->count; i++)
		fill_slot(frame, event, list->first + i);
}

static __always_inline void begin_event(struct frame *frame, const struct pk_site *site, struct pk_event *event)
{
	clear_event(event);
	event->probe = site->probe;
	event->view = site->view;
	fill_slots(frame, event, &site->values);
}

static __always_inline void finish_plain_event(struct frame *frame, struct pk_site *site)
{
	struct pk_event *event = event_of(frame);

	if (!event || !is_own_hit(frame, site) || !(site->roles & PK_ROLE_EVENT))
		return;
	begin_event(frame, site, event);
	if (settings.test_count && !passes_filter(frame, event))
		return;
	if (settings.streams) {
		note_origin(frame, event);
		event->time_ns = bpf_ktime_get_ns();
	}
	sink(frame, event);
}

static __always_inline void finish_plain_span(struct frame *frame, struct pk_site *site)
{
	struct pk_event *event = event_of(frame);

	if (!event || !is_own_hit(frame, site))
		return;
	if (site->roles & PK_ROLE_RESTART_CLOCK)
		pk_restart_clock(frame, site);
	if (site->roles & PK_ROLE_SPAN_END) {
		__u64 now = bpf_ktime_get_ns();

		if (end_span(frame, site, event)) {
			set_duration(event, now);
			fill_slots(frame, event, &site->end_values);
			if (!settings.test_count || passes_filter(frame, event))
				sink(frame, event);
		}
	}
	if (site->roles & PK_ROLE_SPAN_START) {
		begin_event(frame, site, event);
		if (settings.streams)
			note_origin(frame, event);
		pk_start_span(frame, site, false);
	}
}
