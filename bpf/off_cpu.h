/* Time off the CPU is a span from the switch that takes a thread off it to the one that puts it back. */
#pragma once

#include "span.h"

static __always_inline struct pk_span_key off_cpu_key(__u32 tid)
{
	return (struct pk_span_key){ .owner = tid, .pair = PK_OFF_CPU_PAIR };
}

static __always_inline void start_wait(struct frame *frame)
{
	struct pk_span_key key = off_cpu_key(frame->tid);
	struct pk_span *span = element(&frame_spans, frame->number);

	if (!span)
		return;
	event_in(span)->time_ns = bpf_ktime_get_ns();
	if (bpf_map_update_elem(&spans, &key, span, BPF_ANY))
		COUNT(missed);
}

/* Accounts for a thread's wait up to now. User space asks for that too, for the waits that are not over. */
STAGE int pk_account_wait(__u32 tid, __u32 goes_on)
{
	if (!settings.has_off_cpu)
		return 0;
	struct pk_span_key key = off_cpu_key(tid);
	struct pk_span *span = bpf_map_lookup_elem(&spans, &key);
	struct frame *frame = span ? claim_frame(settings.off_cpu_site, (struct ids){ 0, tid }) : NULL;

	if (!frame)
		return 0;
	struct pk_event *event = event_of(frame);
	__u64 now = bpf_ktime_get_ns();
	/* The exchange gives each moment to one caller, should the two meet. */
	__u64 since = __sync_lock_test_and_set(&event_in(span)->time_ns, goes_on ? now : 0);

	if (since && event && restore_event(frame, span)) {
		event->time_ns = since;
		event->flags |= goes_on ? PK_EVENT_GOES_ON : 0;
		pk_finish_span(frame, element(&sites, settings.off_cpu_site), now);
	}
	if (!goes_on)
		bpf_map_delete_elem(&spans, &key);
	release_frame(frame);
	return 0;
}
