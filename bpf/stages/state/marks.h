/* Marks: a probe stores a value in its thread's record, and that is the thread's state until the next. */
#pragma once

#include "core/fetch.h"
#include "core/thread.h"

GLOBAL int pk_set_mark(struct scratch *scratch, struct pk_site *site)
{
	if (!scratch || !site || !settings.has_marks)
		return 0;
	struct thread *thread = find_or_add_owner(scratch);
	struct pk_fetch *fetch = element(&fetches, site->mark_value);
	struct pk_event *event = event_of(scratch);

	if (!thread || !fetch || !event)
		return 0;
	__u64 copy = mark_copy(thread, site->mark, 1);
	struct mark *mark = &thread->marks[copy];

	clear_event(event);
	int length = pk_fetch(scratch, fetch);

	if (length < 0) {
		mark->state = length == PK_NULL_TEXT ? MARK_NONE : MARK_UNREADABLE;
	} else if (settings.mark_text_size && (fetch->flags & PK_FETCH_TEXT)) {
		bpf_probe_read_kernel_str(mark_text(thread, copy), at_most(length, settings.mark_text_size - 1) + 1,
					  text_at(event, event->size));
		mark->is_cut = scratch->fetch.is_cut;
		mark->state = MARK_TEXT;
	} else {
		mark->value = scratch->fetch.word;
		mark->is_negative = scratch->fetch.is_negative;
		mark->state = MARK_NUMBER;
	}
	barrier();
	thread->copy_in_use[site->mark % PK_MAX_MARKS] ^= 1;
	return 0;
}
