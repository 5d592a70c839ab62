/* What the converters of text share: their working space, and reading bytes from the target. */
#pragma once

#include "core/memory.h"
#include "core/text/sql_lexer.h"
#include "text_forms.h"

#define SQL_WINDOW_SIZE 512

/* It is apart from struct scratch, so that it takes no memory in a trace that converts nothing. */
struct text_scratch {
	__u64 address, remaining; /* of what is still to be read */
	__u32 length;		  /* of the text so far */
	__u8 is_user, has_failed, is_cut;
	union {
		__u32 unit;
		struct {
			__u16 groups[8];
			__u8 first_zero, zeros; /* the groups that "::" stands for */
		} ip;
		struct {
			__u64 start, counted;
			__u32 at, filled; /* in the window */
			__u32 refill_at;  /* or ~0U in the last window */
			struct sql_lexer lexer;
			char window[SQL_WINDOW_SIZE + 2 * SQL_LOOKAHEAD];
		} sql;
	};
	__u64 element_count; /* of the slice whose fields are being read */
};

ARRAY(scratch_texts, struct text_scratch);

/* What a converter's loop needs. The text goes just past the end of the event. */
struct conversion {
	struct scratch *scratch;
	struct text_scratch *work;
	struct pk_event *event;
	struct pk_fetch *fetch;
};

/* BTF seldom says which of a kernel function's pointers point to user memory, but the address's top bit does. */
static __always_inline bool is_user_address(const struct pk_fetch *fetch, __u64 address)
{
	return !(fetch->flags & PK_FETCH_KERNEL) || !(address >> 63);
}

/* Has the tracer warn. Only the first time writes, so the CPUs do not fight over the cache line. */
static __always_inline void note_early_nul(void)
{
	if (!control.met_nul_in_text)
		control.met_nul_in_text = true;
}

/* For the text at scratch->fetch.word, of at most `counted` units. */
static __always_inline bool begin_conversion(struct conversion *conversion, __u64 counted)
{
	struct scratch *scratch = conversion->scratch;
	struct text_scratch *work = element(&scratch_texts, scratch->number);

	conversion->work = work;
	conversion->event = event_of(scratch);
	if (!work || !conversion->event ||
	    (__u64)conversion->event->size + conversion->fetch->max_length > settings.record_size)
		return false;
	work->address = scratch->fetch.word;
	work->remaining = counted;
	work->length = 0;
	work->is_user = is_user_address(conversion->fetch, work->address);
	work->has_failed = false;
	work->is_cut = false;
	return true;
}

/* Gives the text's length, or -1. */
static __always_inline int end_conversion(const struct conversion *conversion)
{
	conversion->scratch->fetch.is_cut = conversion->work->is_cut;
	return conversion->work->has_failed ? -1 : (int)conversion->work->length;
}

/* Appends the first `count` of the bytes. */
static __always_inline void put_text(const struct conversion *conversion, __u64 bytes, __u32 count)
{
	store_bytes(text_at(conversion->event, conversion->event->size + conversion->work->length), bytes);
	conversion->work->length += count;
}

/* Reads from work->address, without moving on. */
static __always_inline bool read_source(const struct conversion *conversion, void *to, __u64 size)
{
	struct text_scratch *work = conversion->work;
	long failed;

	if (work->is_user) {
		const void *from = user_memory(conversion->scratch, work->address, size);

		failed = bpf_probe_read_user(to, size, from);
		if (failed && (__u64)from >= PK_PAGE_SIZE)
			failed = bpf_copy_from_user(to, size, from);
	} else {
		failed = bpf_probe_read_kernel(to, size, (const void *)work->address);
	}
	if (failed) {
		work->has_failed = true;
		conversion->scratch->memory.failed_address = work->address;
	}
	return !failed;
}
