/* Runs one fetch, which is the plan's recipe for a value. Events, the state and --match keys all use fetches. */
#pragma once

#include "core/bases.h"
#include "core/fetch_text.h"
#include "core/marked.h"
#include "core/text/fields.h"

/* Inlining saves a call for each pointer, but the verifier then checks each load of each fetch by itself. */
#define MAX_FETCHES_WITH_INLINED_LOADS 2

/* Adds base + index * scale + offset to scratch->fetch.word. */
static __always_inline bool add_operands(struct scratch *scratch, const struct pk_fetch *fetch)
{
	__u64 base, index;

	if (!read_operand(scratch, fetch->base, &base) || !read_operand(scratch, fetch->index, &index))
		return false;
	if (fetch->flags & PK_FETCH_INDEX_32_BIT)
		index = fetch->flags & PK_FETCH_INDEX_SIGNED ? (__u64)(__s32)index : (__u32)index;
	scratch->fetch.word += base + index * fetch->scale + fetch->offset;
	return true;
}

/* Leaves a number's word, or a text's address, in scratch->fetch.word. */
static __always_inline bool load_chain(struct scratch *scratch, struct pk_fetch *fetch, const bool inlines)
{
	scratch->fetch.word = 0;
	if (settings.uses_bases && fetch->relative_to) {
		if (!pk_find_base(scratch, fetch))
			return false;
		scratch->fetch.word = scratch->fetch.base;
	}
	if (!add_operands(scratch, fetch))
		return false;
	if (fetch->flags & PK_FETCH_32_BIT)
		scratch->fetch.word = (__u32)scratch->fetch.word;
	for (__u32 i = 0; i < settings.max_loads && i < fetch->loads; i++) {
		__u32 size = i + 1 == fetch->loads ? fetch->last_load_size : fetch->pointer_size;
		__u64 address = scratch->fetch.word;

		if (inlines && settings.max_fetches <= MAX_FETCHES_WITH_INLINED_LOADS
			    ? !load_word(scratch, address, size, is_user_address(fetch, address))
			    : !pk_load(scratch, address, size, is_user_address(fetch, address)))
			return false;
		scratch->fetch.word = scratch->memory.word + fetch->hops[i % PK_MAX_LOADS];
	}
	return true;
}

static __always_inline bool follow_pointers(struct scratch *scratch, struct pk_fetch *fetch)
{
	return load_chain(scratch, fetch, false);
}

static __always_inline void extract_number(struct scratch *scratch, const struct pk_fetch *fetch)
{
	__u32 unused = (64U - fetch->bits) % 64;
	__u64 top = scratch->fetch.word >> fetch->shift % 64 << unused;

	if (fetch->flags & PK_FETCH_SIGNED) {
		scratch->fetch.word = (__s64)top >> unused;
		scratch->fetch.is_negative = top >> 63;
	} else {
		scratch->fetch.word = top >> unused;
		scratch->fetch.is_negative = fetch->may_be_errno && top >= (__u64)-PK_MAX_ERRNO;
	}
}

static __always_inline int fetch_comm(const struct scratch *scratch, struct pk_event *event)
{
	struct task_struct *task = task_of(scratch);

	if (!settings.reads_text || event->size + PK_COMM_SIZE > settings.record_size)
		return -1;
	return (int)bpf_core_read_str(text_at(event, event->size), PK_COMM_SIZE, &task->comm) - 1;
}

/* Leaves the number in scratch->fetch.word. */
static __always_inline bool fetch_built_in(struct scratch *scratch, const struct pk_event *event, __u8 source)
{
	switch (source) {
	case PK_FROM_PID:
		scratch->fetch.word = scratch->pid;
		return true;
	case PK_FROM_TID:
		scratch->fetch.word = scratch->tid;
		return true;
	case PK_FROM_CPU:
		scratch->fetch.word = cpu_of(scratch);
		return true;
	case PK_FROM_UID:
		scratch->fetch.word = uid_of(scratch);
		return true;
	case PK_FROM_DURATION:
		scratch->fetch.word = event->duration_ns;
		return true;
	case PK_FROM_WEIGHT:
		scratch->fetch.word = scratch->weight;
		return true;
	default:
		return false;
	}
}

static __always_inline bool compute_step(struct scratch *scratch, struct pk_fetch *step)
{
	__u64 left, right;

	if (step->source == PK_FROM_LOCATION)
		return follow_pointers(scratch, step);
	if (settings.has_marks && step->source == PK_FROM_MARK)
		return pk_fetch_mark(scratch, step) == 0;
	if (step->source == PK_FROM_OPERATION)
		return read_operand(scratch, step->base, &left) && read_operand(scratch, step->index, &right) &&
		       pk_operate(step, left, right + step->offset, &scratch->fetch.word);
	struct pk_event *event = event_of(scratch);

	if (!event)
		return false;
	if (step->source != PK_FROM_SLOT)
		return fetch_built_in(scratch, event, step->source);
	scratch->fetch.word = *slot_in(event, step->offset);
	return has_bit(event->readable, step->offset);
}

/* Runs step `number` of an expression, and fills the temporary of that number. */
GLOBAL int pk_run_step(struct scratch *scratch, __u32 first, __u32 number)
{
	if (!scratch || !settings.max_steps)
		return false;
	struct pk_fetch *step = element(&fetches, first + number);

	if (!step || !compute_step(scratch, step))
		return false;
	extract_number(scratch, step);
	scratch->steps.temporaries[at_most(number, PK_MAX_STEPS - 1)] = scratch->fetch.word;
	return true;
}

/*
 * Gives -1 if the value cannot be read, and PK_NULL_TEXT for a NULL string. A number gives 0, and is left in
 * scratch->fetch. A text gives its length, and is left just past the end of the event.
 */
static __always_inline int fetch_value(struct scratch *scratch, struct pk_event *event, struct pk_fetch *fetch,
				       const bool converts)
{
	for (__u32 i = 0; i < settings.max_steps && i < fetch->step_count; i++)
		if (!pk_run_step(scratch, fetch->first_step, i))
			return -1;
	scratch->fetch.is_negative = false;
	scratch->fetch.is_cut = false;
	if (fetch->source == PK_FROM_LOCATION) {
		if (!load_chain(scratch, fetch, !converts))
			return -1;
		if (settings.reads_text && (fetch->flags & PK_FETCH_TEXT))
			return fetch_text(scratch, fetch, converts);
		extract_number(scratch, fetch);
		return 0;
	}
	if (settings.has_marks && fetch->source == PK_FROM_MARK)
		return pk_fetch_mark(scratch, fetch);
	if (fetch->source == PK_FROM_COMM)
		return fetch_comm(scratch, event);
	return fetch_built_in(scratch, event, fetch->source) ? 0 : -1;
}

GLOBAL int pk_fetch(struct scratch *scratch, struct pk_fetch *fetch)
{
	if (!scratch || !fetch || !settings.max_fetches)
		return -1;
	struct pk_event *event = event_of(scratch);

	return event ? fetch_value(scratch, event, fetch, true) : -1;
}

static __always_inline void fill_slot(struct scratch *scratch, struct pk_event *event, __u32 index, const bool converts)
{
	struct pk_fetch *fetch = element(&fetches, index);

	if (!fetch || (converts && is_field(fetch) && is_absent_element(scratch, fetch)))
		return;
	int length = fetch_value(scratch, event, fetch, converts);

	if (converts && is_field(fetch)) {
		pk_append_field(scratch, fetch, length);
	} else if (length < 0) {
		if (settings.reads_text && length == PK_NULL_TEXT)
			event->negative |= 1ULL << fetch->slot % PK_MAX_SLOTS;
	} else if (fetch->flags & PK_FETCH_TEXT) {
		set_slot(event, fetch->slot, PK_TEXT(event->size, length, scratch->fetch.is_cut), false, true);
		event->size += length;
	} else {
		set_slot(event, fetch->slot, scratch->fetch.word, scratch->fetch.is_negative, false);
	}
}

GLOBAL int pk_fill_slot(struct scratch *scratch, __u32 index)
{
	if (!scratch || !settings.max_fetches)
		return 0;
	struct pk_event *event = event_of(scratch);

	if (event)
		fill_slot(scratch, event, index, true);
	return 0;
}
