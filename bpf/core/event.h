/* The event that a hit builds: a header, a slot for each value, and then the texts that slots point to. */
#pragma once

#include "core/scratch.h"

#define SHORT_RECORD_SIZE 160

static __always_inline struct pk_event *event_in(struct pk_span *span)
{
	if (!span)
		return NULL;
	/* Newer clang would add first and test afterwards, which the verifier refuses. */
	barrier_var(span);
	return (struct pk_event *)(span + 1);
}

/* The event follows a struct pk_span, so that starting a span can store both with one map update. */
static __always_inline struct pk_event *event_of(const struct scratch *scratch)
{
	return event_in(element(&scratch_spans, scratch->number));
}

static __always_inline void clear_event(struct pk_event *event)
{
	event->flags = 0;
	event->size = sizeof(*event) + settings.slot_count * sizeof(__u64);
	event->duration_ns = 0;
	event->readable = event->negative = event->is_text = 0;
}

/* A short event is copied word by word, which is faster than calling the helper. */
static __always_inline bool copy_event(struct pk_event *to, const struct pk_event *from)
{
	if (settings.record_size > SHORT_RECORD_SIZE)
		return !bpf_probe_read_kernel(to, at_most(from->size, settings.record_size), from);
	for (__u32 word = 0; word < settings.record_size / sizeof(__u64); word++)
		((volatile __u64 *)to)[word] = ((const __u64 *)from)[word];
	return true;
}

static __always_inline __u64 *slot_in(struct pk_event *event, __u32 slot)
{
	return &event->slots[slot % PK_MAX_SLOTS];
}

static __always_inline bool has_bit(__u64 mask, __u32 slot)
{
	return mask >> slot % PK_MAX_SLOTS & 1;
}

static __always_inline void set_slot(struct pk_event *event, __u32 slot, __u64 word, __u64 is_negative, __u64 is_text)
{
	*slot_in(event, slot) = word;
	event->readable |= 1ULL << slot % PK_MAX_SLOTS;
	event->negative |= is_negative << slot % PK_MAX_SLOTS;
	event->is_text |= is_text << slot % PK_MAX_SLOTS;
}

/* The buffer has room for the longest text after any offset that this lets through. */
static __always_inline char *text_at(struct pk_event *event, __u64 offset)
{
	return (char *)event + at_most(offset, settings.record_size);
}
