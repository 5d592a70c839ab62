/* Runs the plan's fetches, which fill the slots of the event. */
#pragma once

#include "bases.h"

static __always_inline __u64 register_or_zero(const struct frame *frame, __u64 number)
{
	return number < PK_REGISTERS ? frame->registers[at_most(number, PK_REGISTERS - 1)] : 0;
}

static __always_inline __u64 scaled_index(const struct frame *frame, const struct pk_fetch *fetch)
{
	__u64 index = register_or_zero(frame, fetch->index);

	if (fetch->flags & PK_FETCH_INDEX_32_BIT)
		index = fetch->flags & PK_FETCH_INDEX_SIGNED ? (__u64)(__s32)index : (__u32)index;
	return index * fetch->scale;
}

/* BTF seldom says which of a kernel function's pointers are the caller's, but the address does. */
static __always_inline bool is_user_address(const struct pk_fetch *fetch, __u64 address)
{
	return !(fetch->flags & PK_FETCH_KERNEL) || !(address >> 63);
}

/* Leaves a number's word, or a text's address, in frame->value. */
static __always_inline bool follow(struct frame *frame, struct pk_fetch *fetch)
{
	frame->value = 0;
	if (settings.uses_bases && fetch->relative_to && !pk_find_anchor(frame, fetch))
		return false;
	frame->value += register_or_zero(frame, fetch->base) + scaled_index(frame, fetch) + fetch->offset;
	if (fetch->flags & PK_FETCH_32_BIT)
		frame->value = (__u32)frame->value;
	for (__u32 i = 0; i < settings.max_loads && i < fetch->loads; i++) {
		__u32 size = i + 1 == fetch->loads ? fetch->last_load_size : fetch->pointer_size;

		if (!pk_load(frame, frame->value, size, is_user_address(fetch, frame->value)))
			return false;
		frame->value += fetch->hops[i % PK_MAX_LOADS];
	}
	return true;
}

static __always_inline void extract_number(struct frame *frame, const struct pk_fetch *fetch)
{
	__u32 unused = (64U - fetch->bits) % 64;
	__u64 top = frame->value >> fetch->shift % 64 << unused;

	if (fetch->flags & PK_FETCH_SIGNED) {
		frame->value = (__s64)top >> unused;
		frame->is_negative = top >> 63;
	} else {
		frame->value = top >> unused;
		frame->is_negative = fetch->may_be_errno && top >= (__u64)-PK_MAX_ERRNO;
	}
}

static __always_inline int fetch_text(struct frame *frame, struct pk_event *event, const struct pk_fetch *fetch)
{
	__u64 counted = fetch->flags & PK_FETCH_COUNTED ? fetch->length : ~0ULL;

	if (fetch->length_slot != PK_NO_SLOT) {
		if (!has_bit(event->readable & ~event->negative, fetch->length_slot))
			return -1;
		counted = *slot_in(event, fetch->length_slot);
	}
	return pk_copy_text(frame, counted, fetch->max_length, is_user_address(fetch, frame->value));
}

static __always_inline int fetch_comm(const struct frame *frame, struct pk_event *event)
{
	struct task_struct *task = task_of(frame);

	if (!settings.reads_text || event->size + PK_COMM_SIZE > settings.record_size)
		return -1;
	return (int)bpf_core_read_str(text_at(event, event->size), PK_COMM_SIZE, &task->comm) - 1;
}

/*
 * Gives -1 if the value cannot be read. A number gives 0, and is left in the frame. A text gives its length, and is
 * left just past the end of the event.
 */
static __always_inline int fetch_value(struct frame *frame, struct pk_event *event, struct pk_fetch *fetch)
{
	frame->is_negative = frame->is_cut = 0;
	if (fetch->source == PK_FROM_LOCATION) {
		if (!follow(frame, fetch))
			return -1;
		if (settings.reads_text && (fetch->flags & PK_FETCH_TEXT))
			return fetch_text(frame, event, fetch);
		extract_number(frame, fetch);
		return 0;
	}
	switch (fetch->source) {
	case PK_FROM_PID:
		frame->value = frame->pid;
		return 0;
	case PK_FROM_TID:
		frame->value = frame->tid;
		return 0;
	case PK_FROM_CPU:
		frame->value = cpu_of(frame);
		return 0;
	case PK_FROM_UID:
		frame->value = uid_of(frame);
		return 0;
	case PK_FROM_COMM:
		return fetch_comm(frame, event);
	case PK_FROM_DURATION:
		frame->value = event->duration_ns;
		return 0;
	case PK_FROM_WEIGHT:
		frame->value = frame->weight;
		return 0;
	default:
		return -1;
	}
}

STAGE int pk_fetch(struct frame *frame, struct pk_fetch *fetch)
{
	if (!frame || !fetch || !settings.max_fetches)
		return -1;
	struct pk_event *event = event_of(frame);

	return event ? fetch_value(frame, event, fetch) : -1;
}

static __always_inline void fill_slot(struct frame *frame, struct pk_event *event, __u32 index)
{
	struct pk_fetch *fetch = element(&fetches, index);
	int length = fetch ? fetch_value(frame, event, fetch) : -1;

	if (length < 0)
		return;
	if (fetch->flags & PK_FETCH_TEXT) {
		set_slot(event, fetch->slot, PK_TEXT(event->size, length, frame->is_cut), false, true);
		event->size += length;
	} else {
		set_slot(event, fetch->slot, frame->value, frame->is_negative, false);
	}
}

STAGE int pk_fill_slot(struct frame *frame, __u32 index)
{
	if (!frame || !settings.max_fetches)
		return 0;
	struct pk_event *event = event_of(frame);

	if (event)
		fill_slot(frame, event, index);
	return 0;
}

STAGE int pk_fill_slots(struct frame *frame, __u32 first, __u32 count)
{
	for (__u32 i = 0; i < settings.max_fetches && i < count; i++)
		pk_fill_slot(frame, first + i);
	return 0;
}
