/*
 * A hit's working space. It is too big for the BPF stack, and cannot simply be per CPU, as uprobes and fentry can be
 * preempted and can nest. So a hit claims a frame: its CPU's own if that is free, else one of many spares.
 */
#pragma once

#include "scope.h"

#define FRAME_TRIES 24
#define SHORT_RECORD_SIZE 160

struct frame {
	__u64 is_claimed;
	__u64 registers[PK_REGISTERS];
	__u64 depth;	     /* the stack pointer, comparable between a function's entry and its return */
	__u64 weight;	     /* of a sample */
	__u64 switch_ns;     /* when a wait began */
	__u64 returned_from; /* at a return probe */
	__u64 sleeper;	     /* the task that this is for, if not the running one */
	__u64 sleeper_registers;
	__u32 number, site, pid, tid;

	/* The outcome of the last fetch. */
	__u64 value;
	__u32 is_negative, is_cut;
	__u64 failed_address;

	__u32 met_unreadable, ends_root;
	__u64 spans_are_unordered; /* a level may be shallower than the one before it */
	/* Loops keep what they change here, where the verifier does not try to track it. */
	__u64 cursor[4];
	struct pk_span_key span;
	__u64 padding[4]; /* keeps the next CPU's frame off this one's cache lines */
};

ARRAY(scratches, struct frame);
/* Parts of a frame whose size depends on the plan. */
ARRAY(scratch_spans, struct pk_span);
ARRAY(scratch_keys, struct probekit_key_head);
ARRAY(scratch_stacks, struct pk_walked_stack);
ARRAY(zeros, __u64);

static __always_inline bool try_claim(__u32 number)
{
	struct frame *frame = element(&scratches, number);

	return frame && __sync_val_compare_and_swap(&frame->is_claimed, 0, 1) == 0;
}

STAGE int pk_claim_spare(__u32 tid)
{
	for (__u32 try = 0; try < FRAME_TRIES && !settings.only_counts; try++) {
		__u32 number = settings.cpu_count + ((mix(tid, try) >> 32) * settings.spare_scratch >> 32);

		if (try_claim(number))
			return (int)number;
	}
	COUNT(missed);
	return -1;
}

static __always_inline struct frame *claim_frame(__u32 site, struct ids ids)
{
	__u32 number = bpf_get_smp_processor_id();

	if (!try_claim(number))
		number = pk_claim_spare(ids.tid);
	struct frame *frame = element(&scratches, number);

	if (frame) {
		frame->number = number;
		frame->site = site;
		frame->pid = ids.pid;
		frame->tid = ids.tid;
		if (settings.stacks != PK_STACKS_NONE)
			frame->returned_from = 0;
	}
	return frame;
}

static __always_inline void release_frame(struct frame *frame)
{
	store_release(&frame->is_claimed, 0);
}

static __always_inline struct pk_event *event_in(struct pk_span *span)
{
	if (!span)
		return NULL;
	/* Newer clang would add first and test afterwards, which the verifier refuses. */
	barrier_var(span);
	return (struct pk_event *)(span + 1);
}

/* The event lies behind a span's head, so that the two can be stored as one. */
static __always_inline struct pk_event *event_of(const struct frame *frame)
{
	return event_in(element(&scratch_spans, frame->number));
}

static __always_inline void clear_event(struct pk_event *event)
{
	event->flags = 0;
	event->size = sizeof(*event) + settings.slot_count * sizeof(__u64);
	event->duration_ns = 0;
	event->readable = event->negative = event->is_text = 0;
}

/* The helper costs more than a short copy does. */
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
