/* The values stage: fills the event's slots by running the site's fetches. */
#pragma once

#include "core/fetch.h"

GLOBAL int pk_fill_slots(struct scratch *scratch, __u32 first, __u32 count)
{
	for (__u32 i = 0; i < settings.max_fetches && i < count; i++)
		pk_fill_slot(scratch, first + i);
	return 0;
}

static __always_inline void fill_values(struct scratch *scratch, struct pk_event *event, const struct pk_fetches *list,
					const bool inlines)
{
	if (inlines)
		for (__u32 i = 0; i < settings.max_fetches && i < list->count; i++)
			fill_slot(scratch, event, list->first + i, false);
	else if (settings.max_fetches && list->count)
		pk_fill_slots(scratch, list->first, list->count);
}

/* Only an event that is shown needs these. */
static __always_inline void note_origin(const struct scratch *scratch, struct pk_event *event)
{
	const __u32 *comm = (const __u32 *)bpf_get_current_task_btf()->comm;

	event->pid = scratch->pid;
	event->tid = scratch->tid;
	event->cpu = bpf_get_smp_processor_id();
#pragma unroll
	for (__u32 i = 0; i < PK_COMM_SIZE / sizeof(*comm); i++)
		((__u32 *)event->comm)[i] = comm[i];
}
