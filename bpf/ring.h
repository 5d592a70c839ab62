/* Sending to user space. A wake-up costs more than a hit, so the reader mostly comes by its own timer. */
#pragma once

#include "frame.h"

static __always_inline __u64 ring_backlog(void)
{
	return bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA);
}

/* CPUs that race here only put the wake-up off a little, so this needs no atomic, nor a look at the ring. */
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
