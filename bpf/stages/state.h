/*
 * The state stage: writes the application's state into the event, as text. From here on it is a string like any other,
 * so filters and totals need to know nothing of its sources, and any reader of a pinned map sees names.
 */
#pragma once

#include "stages/state/classifier.h"
#include "stages/state/go_labels.h"
#include "stages/state/marks.h"
#include "stages/state/otel.h"
#include "stages/state/phases.h"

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

/* Without a branch, which would double the verifier's paths at each digit. */
static __always_inline char digit_for(__u64 value)
{
	return (char)('0' + value + (value + 6) / 16 * ('a' - '9' - 1));
}

GLOBAL int pk_append_number(struct scratch *scratch, __u64 number, __u32 is_negative, __u32 label_set, __u32 is_hex)
{
	if (!scratch || !settings.part_count)
		return 0;
	struct pk_label_key key = { label_set, number };
	const char *label = bpf_map_lookup_elem(&labels, &key);
	struct pk_event *event = event_of(scratch);
	char digits[MAX_DIGITS + 4] = { 0 };
	int first = MAX_DIGITS + 2;

	if (!event)
		return 0;
	if (label) {
		append(event, label);
		return 0;
	}
	__u64 magnitude = is_negative ? -number : number, base = is_hex ? 16 : 10;

	do {
		digits[--first] = digit_for(magnitude % base);
		magnitude /= base;
	} while (magnitude && first > 2);
	if (is_hex)
		digits[--first] = 'x';
	if (is_hex || is_negative)
		digits[--first] = is_hex ? '0' : '-';
	append(event, digits + first);
	return 0;
}

static __always_inline void append_cut_mark(struct pk_event *event)
{
	__builtin_memcpy(text_at(event, event->size), "...", sizeof("..."));
	event->size += sizeof("...") - 1;
}

static __always_inline void append_mark(struct scratch *scratch, struct pk_event *event, const struct pk_part *part)
{
	struct thread *thread = find_owner(scratch);
	__u64 copy = thread ? mark_copy(thread, part->mark, 0) : 0;
	const struct mark *mark = thread ? &thread->marks[copy] : NULL;

	if (!mark || mark->state <= MARK_UNREADABLE) {
		append_word(event, mark ? mark->state == MARK_UNREADABLE : has_lost_goroutine(scratch));
	} else if (settings.mark_text_size && mark->state == MARK_TEXT) {
		long copied = bpf_probe_read_kernel_str(text_at(event, event->size),
							at_most(settings.mark_text_size, settings.max_text + 1),
							mark_text(thread, copy));

		if (copied > 0)
			event->size += copied - 1;
		if (mark->is_cut)
			append_cut_mark(event);
	} else {
		pk_append_number(scratch, mark->value, mark->is_negative, part->label_set, part->is_hex);
	}
}

static __always_inline void append_phase(struct scratch *scratch, struct pk_event *event, const struct pk_part *part)
{
	struct thread *thread = find_owner(scratch);

	if (!thread || !thread->phase_count || thread->phases_dropped) {
		append_word(event, thread ? thread->phases_dropped != 0 : has_lost_goroutine(scratch));
		return;
	}
	pk_append_number(scratch, phase_at(thread, thread->phase_count - 1)->id, false, part->label_set, part->is_hex);
}

/* Gives the number of parts to skip. */
static __always_inline int append_watch(struct scratch *scratch, struct pk_event *event, const struct pk_part *part)
{
	struct pk_fetch *fetch = element(&fetches, part->fetch);
	__u16 start = event->size;

	if (!fetch)
		return 0;
	append(event, part->field);
	int length = pk_fetch(scratch, fetch);

	if (length == PK_NULL_TEXT) {
		append_word(event, false);
		return 0;
	}
	if (length < 0) {
		if (part->later_fields)
			event->size = start;
		append_word(event, true);
		return part->later_fields;
	}
	if (!(fetch->flags & PK_FETCH_TEXT))
		return pk_append_number(scratch, scratch->fetch.word, scratch->fetch.is_negative, part->label_set,
					part->is_hex);
	event->size += length;
	if (scratch->fetch.is_cut)
		append_cut_mark(event);
	return 0;
}

static __always_inline void append_verdict(struct scratch *scratch, struct pk_event *event, const struct pk_part *part)
{
	struct state_space *space = space_of(scratch);

	if (space && space->verdict >= 0) {
		pk_append_number(scratch, space->verdict, false, part->label_set, false);
	} else if (!space || space->verdict != PROBEKIT_HAS_TEXT) {
		append_word(event, !space || space->verdict != PROBEKIT_NONE);
	} else if (space->sample.stored_text && !space->sample.state[0]) {
		struct pk_label_key key = { settings.state.stored_text_set, space->sample.stored_text };
		const char *text = bpf_map_lookup_elem(&labels, &key);

		if (text)
			append(event, text);
		else
			append_word(event, true);
	} else {
		__u16 start = event->size;

		append(event, space->sample.state);
		if (event->size - start == PROBEKIT_MAX_STATE_LENGTH && space->sample.state[PROBEKIT_MAX_STATE_LENGTH])
			append_cut_mark(event);
	}
}

/* A process may have both kinds of tag, as Go with a C library does. In one that has neither, we cannot tell. */
static __always_inline enum tag_search find_tag(struct scratch *scratch)
{
	bool is_go = settings.state.go_count && scratch->goroutine.search != GOROUTINE_NOT_GO;
	int outcome = is_go ? pk_find_go_label(scratch) : TAG_NONE;

	if (outcome == TAG_NONE)
		outcome = pk_find_otel_tag(scratch);
	if (outcome == TAG_NO_WRITER)
		return is_go ? TAG_NONE : TAG_UNREADABLE;
	return outcome;
}

static __always_inline void append_id(struct pk_event *event, const struct state_space *space)
{
	char *to = text_at(event, event->size);

	for (__u64 i = 0; i < sizeof(space->id); i++) {
		to[2 * i] = digit_for(space->id[i] >> 4);
		to[2 * i + 1] = digit_for(space->id[i] & 0xf);
	}
	event->size += 2 * space->value.length;
}

GLOBAL int pk_append_tag(struct scratch *scratch, __u32 tag)
{
	if (!scratch || !settings.state.tag_count)
		return 0;
	struct state_space *space = space_of(scratch);
	struct pk_event *event = event_of(scratch);

	if (!space || !event)
		return 0;
	space->tag = tag;
	enum tag_search outcome = find_tag(scratch);

	if (outcome == TAG_ID) {
		append_id(event, space);
	} else if (outcome != TAG_FOUND) {
		append_word(event, outcome == TAG_UNREADABLE);
	} else if (space->value.length) {
		int length = pk_copy_text(scratch, space->value.address, space->value.length, settings.state.tag_length,
					  true);

		if (length < 0)
			append_word(event, true);
		else
			event->size += length;
		if (length >= 0 && scratch->memory.text_is_cut)
			append_cut_mark(event);
	}
	return 0;
}

/* Gives the next part to append. */
GLOBAL int pk_append_part(struct scratch *scratch, __u32 index)
{
	if (!scratch || !settings.part_count)
		return 0;
	struct pk_part *part = element(&parts, index);
	struct pk_event *event = event_of(scratch);
	int next = (int)index + 1;

	if (!part || !event)
		return next;
	if (part->joiner)
		*text_at(event, event->size++) = part->joiner;
	if (settings.has_marks && part->kind == PK_PART_MARK)
		append_mark(scratch, event, part);
	else if (settings.has_phases && part->kind == PK_PART_PHASE)
		append_phase(scratch, event, part);
	else if (settings.state.has_classifier && part->kind == PK_PART_CLASSIFIER)
		append_verdict(scratch, event, part);
	else if (settings.state.tag_count && part->kind == PK_PART_TAG)
		pk_append_tag(scratch, part->mark);
	else
		next += append_watch(scratch, event, part);
	return next;
}

/*
 * A sample runs in an interrupt and cannot fault a page in, and a program may never touch the text that its state
 * points to. So ask user space to read that page, for the sake of later samples. A bad pointer would ask at every
 * sample, so the requests are spaced out.
 */
static __always_inline void report_cold_page(const struct scratch *scratch)
{
	__u64 now = bpf_ktime_get_ns();

	if (now < control.next_cold_page_ns || (int)control.tracer_pid < 0)
		return;
	control.next_cold_page_ns = now + COLD_PAGE_INTERVAL_NS;
	struct pk_control_event *message = bpf_ringbuf_reserve(&control_events, sizeof(*message), 0);

	if (!message)
		return;
	message->kind = PK_CONTROL_COLD_PAGE;
	message->pid = scratch->pid;
	message->tid = scratch->tid;
	message->address = scratch->memory.failed_address;
	bpf_ringbuf_submit(message, BPF_RB_FORCE_WAKEUP);
}

/* `make lint-bpf` checks that this function leaves room on the stack for a user's classifier. */
GLOBAL int pk_fill_state(struct scratch *scratch)
{
	if (!scratch || !settings.part_count)
		return 0;
	struct pk_event *event = event_of(scratch);
	__u32 next = 0;

	if (!event)
		return 0;
	__u16 start = event->size;

	forget_failed_read(scratch);
	if (settings.state.has_classifier)
		run_classifier(scratch);
	if (settings.state.otel_count)
		pk_find_otel_record(scratch);
	for (__u32 i = 0; i < settings.part_count && next < settings.part_count; i++)
		next = pk_append_part(scratch, next);
	if (scratch->memory.failed_address >= PK_PAGE_SIZE)
		report_cold_page(scratch);
	set_slot(event, settings.state_slot, PK_TEXT(start, (__u16)(event->size - start), false), false, true);
	return 0;
}

/* What a hit at a mark's or a phase's probe does to its thread's state. */
static __always_inline void update_state(struct scratch *scratch, struct pk_site *site)
{
	if (settings.has_phases && (site->roles & PK_ROLE_PHASE_END))
		pk_end_phase(scratch, site->ended_phase, site->flags);
	if (settings.has_phases && (site->roles & PK_ROLE_PHASE_START))
		pk_start_phase(scratch, site->started_phase, site->flags);
	if (settings.has_marks && (site->roles & PK_ROLE_MARK))
		pk_set_mark(scratch, site);
}

/* At an exec or an exit, and for a pid that is used again. */
static __always_inline void forget_tag_keys(__u32 pid)
{
	if (settings.state.needs_otel_keys)
		bpf_map_delete_elem(&otel_keys, &pid);
}
