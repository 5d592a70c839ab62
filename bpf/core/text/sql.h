/* sql(): feeds a statement to the lexer, one window of it at a time, so that its length takes no room. */
#pragma once

#include "core/text/source.h"

#define SQL_MAX_STEPS (1 << 23) /* the most that bpf_loop allows */
#define SQL_LAST_WINDOW (~0U)

/* Gives the bytes before the terminator, or the window's size if there is none. */
static __always_inline long read_terminated(const struct conversion *conversion)
{
	struct text_scratch *work = conversion->work;
	const __u64 size = SQL_WINDOW_SIZE + 1;

	if (!work->is_user)
		return bpf_probe_read_kernel_str(work->sql.window, size, (const void *)work->address) - 1;
	const void *from = user_memory(conversion->scratch, work->address, size);
	long copied = bpf_probe_read_user_str(work->sql.window, size, from);

	if (copied < 0 && fault_in((__u64)from))
		copied = bpf_probe_read_user_str(work->sql.window, size, from);
	if (copied < 0 && fault_in((__u64)from + size - 1))
		copied = bpf_probe_read_user_str(work->sql.window, size, from);
	if (copied < 0)
		conversion->scratch->memory.failed_address = work->address;
	return copied ? copied - 1 : 0;
}

/* Moves the window on to where the lexer is. */
static __always_inline bool refill_window(const struct conversion *conversion)
{
	struct text_scratch *work = conversion->work;

	work->address += work->sql.at;
	work->sql.at = 0;
	__u64 done = work->address - work->sql.start, wanted = at_most(work->sql.counted - done, SQL_WINDOW_SIZE);
	long filled;

	if (done >= settings.max_sql_length) {
		work->is_cut = true;
		return false;
	}
	/* Only with an exact length can a string literal hold a zero byte. */
	if ((conversion->fetch->text_flags & PK_TEXT_HAS_EXACT_LENGTH) ||
	    ((filled = read_terminated(conversion)) < 0 && wanted < SQL_WINDOW_SIZE))
		filled = read_source(conversion, work->sql.window, wanted) ? (long)wanted : -1;
	if (filled < 0) {
		work->has_failed = true;
		return false;
	}
	__u64 end = at_most(at_most(filled, wanted), SQL_WINDOW_SIZE);

	for (__u32 i = 0; i < SQL_LOOKAHEAD; i += sizeof(__u64))
		store_bytes(work->sql.window + end + i, 0);
	work->sql.filled = end;
	work->sql.refill_at = end == SQL_WINDOW_SIZE ? SQL_WINDOW_SIZE - SQL_LOOKAHEAD : SQL_LAST_WINDOW;
	return true;
}

static __always_inline void rewind_statement(struct text_scratch *work)
{
	work->address = work->sql.start;
	work->sql.at = 0;
	work->sql.refill_at = 0;
}

/* One step of the lexer, or a new window. */
static long read_statement(__u32 index __attribute__((unused)), struct conversion *conversion)
{
	struct text_scratch *work = conversion->work;
	__u64 at = at_most(work->sql.at, SQL_WINDOW_SIZE + sizeof(__u64));

	if (at >= work->sql.refill_at)
		return !refill_window(conversion);
	struct sql_step step = {
		.lexer = &work->sql.lexer,
		.out = { &work->sql.lexer.shape, text_at(conversion->event, conversion->event->size),
			 settings.max_text },
		.next = work->sql.window + at,
		.is_past_end = at >= work->sql.filled,
	};
	enum sql_outcome outcome = sql_take_step(&step);

	work->sql.at += step.used;
	if (outcome == SQL_GOES_ON)
		return 0;
	if (outcome == SQL_MISREAD) {
		sql_restart(&work->sql.lexer);
		rewind_statement(work);
		return 0;
	}
	work->is_cut = outcome == SQL_TOO_LONG;
	return 1;
}

GLOBAL int pk_copy_sql(struct scratch *scratch, struct pk_fetch *fetch, __u64 counted)
{
	struct conversion conversion = { .scratch = scratch, .fetch = fetch };

	if (!scratch || !fetch || !(settings.converters & PK_CONVERTS_SQL) || !begin_conversion(&conversion, counted))
		return -1;
	struct text_scratch *work = conversion.work;
	struct sql_shape *shape = &work->sql.lexer.shape;

	work->sql.start = work->address;
	work->sql.counted = counted;
	rewind_statement(work);
	sql_begin(&work->sql.lexer, fetch->form - PK_FORM_SQL);
	bpf_loop(SQL_MAX_STEPS, read_statement, &conversion, 0);
	if (work->is_cut)
		sql_abandon(&work->sql.lexer);
	work->is_cut |= shape->length > fetch->max_length;
	work->length = at_most(shape->length, fetch->max_length);
	return end_conversion(&conversion);
}
