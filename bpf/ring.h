/* Sending to user space. A wake-up costs more than a hit, so the reader mostly comes by its own timer. */
#pragma once

#include "frame.h"

static __always_inline __u64 ring_backlog(void)
{
	return bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
}

static __always_inline __u64 wakeup_flag(void)
{
	if (!control.reader_is_asleep || ring_backlog() < settings.ring_size / 8)
		return BPF_RB_NO_WAKEUP;
	control.reader_is_asleep = false;
	return BPF_RB_FORCE_WAKEUP;
}

static __always_inline bool send_event(struct pk_event *event, __u16 purpose)
{
	event->flags |= purpose;
	bool was_sent =
		bpf_ringbuf_output(&events, event, at_most(event->size, settings.record_size), wakeup_flag()) == 0;

	event->flags &= ~purpose;
	return was_sent;
}
