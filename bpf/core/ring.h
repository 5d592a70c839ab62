/*
 * Sends events to user space. Waking the reader costs more than a hit does, so it mostly wakes by its own timer, and is
 * woken only after a set number of bytes.
 */
#pragma once

#include "core/event.h"

static __always_inline __u64 ring_backlog(void)
{
	return bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
}

/* This needs no atomic: CPUs that race here only delay the wake-up a little. */
static __always_inline __u64 wakeup_flag(__u32 size)
{
	__u32 left = *(volatile __u32 *)&control.bytes_until_wakeup;

	if (!left)
		return BPF_RB_NO_WAKEUP;
	control.bytes_until_wakeup = left > size ? left - size : 0;
	return left > size ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP;
}

static __always_inline bool send_event(struct pk_event *event, __u16 purpose)
{
	event->flags |= purpose;
	__u64 flag = wakeup_flag(event->size);
	bool was_sent = bpf_ringbuf_output(&events, event, at_most(event->size, settings.record_size), flag) == 0;

	event->flags &= ~purpose;
	return was_sent;
}
