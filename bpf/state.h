/*
 * The application's state, written out as text. From here on it is a string like any other, so filters and totals
 * need to know nothing of its sources, and any reader of a pinned map sees names.
 */
#pragma once

#include "marks.h"

#define MAX_DIGITS 20
#define COLD_PAGE_INTERVAL_NS 2000000

static __always_inline void append(struct pk_event *event, const char *text)
{
	if (event->size + PK_LABEL_SIZE > settings.record_size)
		return;
	long copied = bpf_probe_read_kernel_str(text_at(event, event->size), PK_LABEL_SIZE, text);

	if (copied > 0)
		event->size += copied - 1;
}

static __always_inline void append_word(struct pk_event *event, bool is_unknown)
{
	__builtin_memcpy(text_at(event, event->size), is_unknown ? "unknown" : "none\0\0\0", sizeof("unknown"));
	event->size += is_unknown ? sizeof("unknown") - 1 : sizeof("none") - 1;
}

STAGE int pk_append_number(struct frame *frame, __u32 label_set, __u32 is_hex)
{
	if (!frame || !settings.part_count)
		return 0;
	struct pk_label_key key = { label_set, frame->value };
	const char *label = bpf_map_lookup_elem(&labels, &key);
	struct pk_event *event = event_of(frame);
	char digits[MAX_DIGITS + 4] = { 0 };
	int first = MAX_DIGITS + 2;

	if (!event)
		return 0;
	if (label) {
		append(event, label);
		return 0;
	}
	__u64 magnitude = frame->is_negative ? -frame->value : frame->value, base = is_hex ? 16 : 10;

	do {
		__u64 digit = magnitude % base;

		/* Without a branch, which would double the verifier's paths at each digit. */
		digits[--first] = (char)('0' + digit + (digit + 6) / 16 * ('a' - '9' - 1));
		magnitude /= base;
	} while (magnitude && first > 2);
	if (is_hex)
		digits[--first] = 'x';
	if (is_hex || frame->is_negative)
		digits[--first] = is_hex ? '0' : '-';
	append(event, digits + first);
	return 0;
}

static __always_inline void append_cut_mark(struct pk_event *event)
{
	__builtin_memcpy(text_at(event, event->size), "...", sizeof("..."));
	event->size += sizeof("...") - 1;
}

static __always_inline void append_mark(struct frame *frame, struct pk_event *event, const struct pk_part *part)
{
	struct thread *thread = known_thread();
	__u64 copy = thread ? mark_copy(thread, part->mark, 0) : 0;
	const struct mark *mark = thread ? &thread->marks[copy] : NULL;

	if (!mark || mark->state <= MARK_UNREADABLE) {
		append_word(event, mark && mark->state == MARK_UNREADABLE);
	} else if (settings.mark_text_size && mark->state == MARK_TEXT) {
		long copied = bpf_probe_read_kernel_str(text_at(event, event->size),
							at_most(settings.mark_text_size, settings.max_text + 1),
							mark_text(thread, copy));

		if (copied > 0)
			event->size += copied - 1;
		if (mark->is_cut)
			append_cut_mark(event);
	} else {
		frame->value = mark->value;
		frame->is_negative = mark->is_negative;
		pk_append_number(frame, part->label_set, part->is_hex);
	}
}

static __always_inline void append_phase(struct frame *frame, struct pk_event *event, const struct pk_part *part)
{
	struct thread *thread = known_thread();

	if (!thread || !thread->phase_count || thread->phases_dropped) {
		append_word(event, thread && thread->phases_dropped);
		return;
	}
	frame->value = phase_at(thread, thread->phase_count - 1)->id;
	frame->is_negative = false;
	pk_append_number(frame, part->label_set, part->is_hex);
}

/* Gives the number of parts to skip. */
static __always_inline int append_watch(struct frame *frame, struct pk_event *event, const struct pk_part *part)
{
	struct pk_fetch *fetch = element(&fetches, part->fetch);
	__u16 start = event->size;

	if (!fetch)
		return 0;
	append(event, part->field);
	int length = pk_fetch(frame, fetch);

	if (length < 0) {
		if (part->later_fields)
			event->size = start;
		append_word(event, true);
		return part->later_fields;
	}
	if (!(fetch->flags & PK_FETCH_TEXT))
		return pk_append_number(frame, part->label_set, part->is_hex);
	event->size += length;
	if (frame->is_cut)
		append_cut_mark(event);
	return 0;
}

/* Gives the next part to append. */
STAGE int pk_append_part(struct frame *frame, __u32 index)
{
	if (!frame || !settings.part_count)
		return 0;
	struct pk_part *part = element(&parts, index);
	struct pk_event *event = event_of(frame);
	int next = (int)index + 1;

	if (!part || !event)
		return next;
	if (part->joiner)
		*text_at(event, event->size++) = part->joiner;
	if (settings.has_marks && part->kind == PK_PART_MARK)
		append_mark(frame, event, part);
	else if (settings.has_phases && part->kind == PK_PART_PHASE)
		append_phase(frame, event, part);
	else
		next += append_watch(frame, event, part);
	return next;
}

/*
 * A sample cannot bring in a page, and a program need never touch the text that its state points to. So user space is
 * asked to, for the samples that follow. A bad pointer fails every time, hence the interval.
 */
static __always_inline void report_cold_page(const struct frame *frame)
{
	__u64 now = bpf_ktime_get_ns();

	if (now < control.next_cold_page_ns || (int)control.tracer_pid < 0)
		return;
	control.next_cold_page_ns = now + COLD_PAGE_INTERVAL_NS;
	struct pk_control_event *notice = bpf_ringbuf_reserve(&control_events, sizeof(*notice), 0);

	if (!notice)
		return;
	notice->kind = PK_CONTROL_COLD_PAGE;
	notice->pid = frame->pid;
	notice->tid = frame->tid;
	notice->address = frame->failed_address;
	bpf_ringbuf_submit(notice, BPF_RB_FORCE_WAKEUP);
}

STAGE int pk_fill_state(struct frame *frame)
{
	if (!frame || !settings.part_count)
		return 0;
	struct pk_event *event = event_of(frame);
	__u32 next = 0;

	if (!event)
		return 0;
	__u16 start = event->size;

	frame->failed_address = 0;
	for (__u32 i = 0; i < settings.part_count && next < settings.part_count; i++)
		next = pk_append_part(frame, next);
	if (frame->failed_address >= PK_PAGE_SIZE)
		report_cold_page(frame);
	set_slot(event, settings.state_slot, PK_TEXT(start, (__u16)(event->size - start), false), false, true);
	return 0;
}
