/* The filter stage. The filter is a table of comparisons, each of which names the next one to make, or the verdict. */
#pragma once

#include "core/event.h"

#define MAX_MATCH_STEPS (1 << 23) /* the most that bpf_loop allows */

/*
 * A bit for each row that has compared the state and found no match [0], or a match [1]. User space warns of a row that
 * never matched, as the name in it may be misspelt.
 */
__u64 state_rows_by_outcome[2] = { 0 };

struct match {
	struct scratch *scratch;
	struct pk_event *event;
	const struct pk_test *test;
};

/*
 * One step of matching a glob. After a mismatch it is enough to go back to the last star, and let that take one more
 * byte.
 */
static long match_step(__u32 step __attribute__((unused)), struct match *match)
{
	struct glob_scratch *glob = &match->scratch->filter.glob;
	__u64 text = *slot_in(match->event, match->test->left_slot);
	bool text_is_over = glob->byte >= PK_TEXT_LENGTH(text);

	if (glob->token < match->test->token_count) {
		const struct pk_token *token = element(&tokens, match->test->first_token + glob->token);
		__u8 byte = *text_at(match->event, PK_TEXT_OFFSET(text) + glob->byte);

		if (!token)
			return 1;
		if (token->is_star) {
			glob->token++;
			glob->retry_token = glob->token;
			glob->retry_byte = glob->byte;
			return 0;
		}
		if (!text_is_over && has_bit(token->bytes[byte / 64], byte)) {
			glob->byte++;
			glob->token++;
			return 0;
		}
	} else if (text_is_over || (glob->retry_token && glob->retry_token == glob->token)) {
		glob->matches = true;
		return 1;
	}
	if (text_is_over || !glob->retry_token)
		return 1;
	glob->retry_byte++;
	glob->byte = glob->retry_byte;
	glob->token = glob->retry_token;
	return 0;
}

static __always_inline bool text_passes(struct scratch *scratch, struct pk_event *event, const struct pk_test *test)
{
	struct match match = { scratch, event, test };
	__u64 text = *slot_in(event, test->left_slot);

	if (test->needs_whole_text && (PK_TEXT_IS_TOO_LONG(text) || PK_TEXT_LENGTH(text) != test->token_count))
		return false;
	scratch->filter.glob = (struct glob_scratch){ 0 };
	bpf_loop(MAX_MATCH_STEPS, match_step, &match, 0);
	return scratch->filter.glob.matches;
}

/* Order is that of the numbers themselves, whatever their types. Equality is of their 64 bits, as in C. */
static __always_inline bool number_passes(struct pk_event *event, const struct pk_test *test)
{
	bool has_slot = test->right_slot != PK_NO_SLOT;
	__u64 left = *slot_in(event, test->left_slot);
	__u64 right = has_slot ? *slot_in(event, test->right_slot) : test->operand;
	__u64 left_is_negative = has_bit(event->negative, test->left_slot);
	__u64 right_is_negative = has_slot ? has_bit(event->negative, test->right_slot) : test->operand_is_negative;

	switch (test->op) {
	case PK_EQUAL:
		return left == right;
	case PK_LESS:
		return left_is_negative != right_is_negative ? left_is_negative : left < right;
	case PK_GREATER:
		return left_is_negative != right_is_negative ? right_is_negative : left > right;
	default:
		return left & right;
	}
}

/* Only the first time writes, so the CPUs do not fight over the cache line. */
static __always_inline void note_state_outcome(__u64 *rows, __u32 row)
{
	if (!has_bit(*rows, row))
		__sync_fetch_and_or(rows, 1ULL << row % 64);
}

static __always_inline int run_text_test(struct scratch *scratch, struct pk_event *event, const struct pk_test *test,
					 __u32 row)
{
	bool matches = text_passes(scratch, event, test);

	if (settings.part_count && test->left_slot == settings.state_slot)
		note_state_outcome(matches ? &state_rows_by_outcome[1] : &state_rows_by_outcome[0], row);
	return matches ? test->if_true : test->if_false;
}

/* Gives the next row. */
static __always_inline int run_test(struct scratch *scratch, struct pk_event *event, __u32 row, const bool may_be_text)
{
	const struct pk_test *test = element(&tests, row);

	if (!test)
		return PK_REJECT;
	if (may_be_text && settings.has_patterns && test->is_for_null) {
		if (has_bit(event->is_text, test->left_slot))
			return test->if_false;
		if (has_bit(event->negative & ~event->readable, test->left_slot))
			return test->if_true;
	}
	if (may_be_text && settings.has_patterns && has_bit(event->is_text, test->left_slot))
		return run_text_test(scratch, event, test, row);
	if (!has_bit(event->readable, test->left_slot) ||
	    (test->right_slot != PK_NO_SLOT && !has_bit(event->readable, test->right_slot))) {
		scratch->filter.met_unreadable = true;
		return test->if_unreadable;
	}
	return number_passes(event, test) ? test->if_true : test->if_false;
}

GLOBAL int pk_test(struct scratch *scratch, __u32 row)
{
	if (!scratch || !settings.test_count)
		return PK_REJECT;
	struct pk_event *event = event_of(scratch);

	return event ? run_test(scratch, event, row, true) : PK_REJECT;
}

/* Given the `event`, this inlines a filter that has only numbers. Given NULL, it calls pk_test() for each row. */
static __always_inline bool run_filter(struct scratch *scratch, struct pk_event *event)
{
	__u32 row = 0;

	scratch->filter.met_unreadable = false;
	for (__u32 i = 0; i < settings.test_count && row < PK_ACCEPT; i++)
		row = event && !settings.has_patterns ? run_test(scratch, event, row, false) : pk_test(scratch, row);
	if (row != PK_ACCEPT && scratch->filter.met_unreadable)
		COUNT(undecided);
	return row == PK_ACCEPT;
}

GLOBAL int pk_passes_filter(struct scratch *scratch)
{
	return !scratch || !settings.test_count || run_filter(scratch, NULL);
}

static __always_inline bool passes_filter(struct scratch *scratch, struct pk_event *event, const bool inlines)
{
	return !settings.test_count || (inlines ? run_filter(scratch, event) : pk_passes_filter(scratch));
}
