/* Reads a mark as a value of its own, for --app. One that was never set is 0, or an empty text. */
#pragma once

#include "core/event.h"
#include "core/thread.h"

/* Gives what pk_fetch() does. */
GLOBAL int pk_fetch_mark(struct scratch *scratch, struct pk_fetch *fetch)
{
	if (!scratch || !fetch || !settings.has_marks)
		return -1;
	struct thread *thread = find_owner(scratch);
	struct pk_event *event = event_of(scratch);
	__u64 copy = thread ? mark_copy(thread, fetch->offset, 0) : 0;
	const struct mark *mark = thread ? &thread->marks[copy] : NULL;

	scratch->fetch.word = 0;
	if (!event || has_lost_goroutine(scratch) || (mark && mark->state == MARK_UNREADABLE))
		return -1;
	if (!mark || mark->state == MARK_NONE)
		return 0;
	if (mark->state == MARK_NUMBER) {
		scratch->fetch.word = mark->value;
		scratch->fetch.is_negative = mark->is_negative;
		return 0;
	}
	if (!settings.mark_text_size || event->size + fetch->max_length > settings.record_size)
		return -1;
	long copied =
		bpf_probe_read_kernel_str(text_at(event, event->size),
					  at_most(fetch->max_length, settings.max_text) + 1, mark_text(thread, copy));

	scratch->fetch.is_cut = mark->is_cut;
	return (int)copied - 1;
}
