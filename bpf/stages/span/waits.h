/* Time off the CPU is a span from the switch that takes a thread off it to the one that puts it back. */
#pragma once

#include "core/event.h"
#include "stages/span/levels.h"

static __always_inline struct pk_span_key off_cpu_key(__u32 tid)
{
	return (struct pk_span_key){ .owner = tid, .pair = PK_OFF_CPU_PAIR };
}

static __always_inline bool start_wait(struct scratch *scratch, __u64 since, __u64 update_flag)
{
	struct pk_span_key key = off_cpu_key(scratch->tid);
	struct pk_span *span = element(&scratch_spans, scratch->number);

	if (!span)
		return false;
	event_in(span)->time_ns = since;
	int error = (int)bpf_map_update_elem(&spans, &key, span, update_flag);

	if (error && error != -EEXIST)
		COUNT(untracked);
	return !error;
}

static __always_inline void drop_wait(__u32 tid)
{
	struct pk_span_key key = off_cpu_key(tid);

	bpf_map_delete_elem(&spans, &key);
}

static __always_inline struct pk_span *find_wait(__u32 tid)
{
	struct pk_span_key key = off_cpu_key(tid);

	return bpf_map_lookup_elem(&spans, &key);
}

/* Makes `event` the piece of the wait that has not been accounted for yet. False if there is none. */
static __always_inline bool take_wait(struct scratch *scratch, struct pk_event *event, struct pk_span *wait, __u64 now,
				      bool goes_on)
{
	/* User space and a context switch can get here at once. The exchange gives each moment to only one. */
	__u64 since = __sync_lock_test_and_set(&event_in(wait)->time_ns, goes_on ? now : 0);

	if (!since || !restore_event(scratch, wait))
		return false;
	event_in(wait)->flags |= PK_EVENT_WAS_COUNTED;
	event->time_ns = since;
	event->flags |= goes_on ? PK_EVENT_GOES_ON : 0;
	return true;
}
