/*
 * A span is abandoned when it turns out that its end will never come. Without --unfinished it is just deleted.
 *
 * With that option it is to be reported, but the hit that finds it out is still using its scratch for an event of its
 * own. So the span waits in the `spans` map, under the number of that scratch, until the hit is over
 * (bpf/unfinished.h).
 */
#pragma once

#include "core/event.h"
#include "unfinished_records.h"

MAP(spans, LRU_HASH, sizeof(struct pk_span_key), sizeof(struct pk_span), 0);
/* A pid can leave twice in quick succession, by an exec and then an exit, so the time before the last is kept too. */
struct departure_times {
	__u64 last_ns, earlier_ns;
};

/* When each thread and process went. Spans that are stored under a key or a stack pointer cannot be found by those. */
MAP(departures, LRU_HASH, sizeof(struct pk_departure), sizeof(struct departure_times), 0);

static __always_inline struct pk_span_key abandoned_key(const struct scratch *scratch, __u64 index)
{
	return (struct pk_span_key){ .owner = scratch->number, .pair = PK_ABANDONED_PAIR, .level = index };
}

/* Takes the span under scratch->span.key out of the map, if there is one to report. */
GLOBAL int pk_set_span_aside(struct scratch *scratch)
{
	if (!scratch || !settings.unfinished)
		return 0;
	struct pk_span_key key = scratch->span.key, aside = abandoned_key(scratch, scratch->span.abandoned_count);
	const struct pk_span *span = bpf_map_lookup_elem(&spans, &key);

	if (!span || !pk_span_is_open(span) || bpf_map_update_elem(&spans, &aside, span, BPF_ANY))
		return 0;
	/* Another thread may be ending it. Whoever deletes it has it. */
	if (bpf_map_delete_elem(&spans, &key) == 0)
		scratch->span.abandoned_count++;
	else
		bpf_map_delete_elem(&spans, &aside);
	return 0;
}

/* Call it before the span under scratch->span.key is deleted or overwritten. */
static __always_inline void abandon_span(struct scratch *scratch)
{
	if (settings.unfinished)
		pk_set_span_aside(scratch);
}

static __always_inline void note_departure(enum pk_departure_kind kind, __u32 id)
{
	struct pk_departure departure = { kind, id };
	const struct departure_times *known = bpf_map_lookup_elem(&departures, &departure);
	struct departure_times times = { bpf_ktime_get_ns(), known ? known->last_ns : 0 };

	bpf_map_update_elem(&departures, &departure, &times, BPF_ANY);
}

/* At a thread's exit or exec. The last thread's own departure says nothing that the program's does not. */
static __always_inline void note_departures(struct ids ids, bool is_exec, bool is_last)
{
	if (!is_last) {
		note_departure(PK_THREAD_LEFT, ids.tid);
		return;
	}
	note_departure(PK_PROGRAM_LEFT, ids.pid);
	if (!is_exec)
		note_departure(PK_PROCESS_LEFT, ids.pid);
	__sync_fetch_and_add(&control.programs_left, 1);
}

/* The time of that departure if it was between the other two times, else `until_ns`. Ids are reused. */
static __always_inline __u64 departed_before(enum pk_departure_kind kind, __u32 id, __u64 since_ns, __u64 until_ns)
{
	struct pk_departure departure = { kind, id };
	const struct departure_times *times = bpf_map_lookup_elem(&departures, &departure);

	if (!times)
		return until_ns;
	__u64 time = times->earlier_ns >= since_ns ? times->earlier_ns : times->last_ns;

	return time >= since_ns && time < until_ns ? time : until_ns;
}

/* A span is known to be open only for as long as what it belongs to was there. */
static __always_inline __u64 known_open_until(struct pk_span *span, __u64 now)
{
	const struct pk_event *event = event_in(span);

	if (span->lifetime == PK_LIVES_ON)
		return now;
	if (span->lifetime == PK_LIVES_WITH_PROCESS)
		return departed_before(PK_PROCESS_LEFT, event->pid, event->time_ns, now);
	if (span->lifetime == PK_LIVES_WITH_THREAD)
		now = departed_before(PK_THREAD_LEFT, event->tid, event->time_ns, now);
	return departed_before(PK_PROGRAM_LEFT, event->pid, event->time_ns, now);
}
