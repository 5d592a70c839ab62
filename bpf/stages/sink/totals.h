/*
 * Totals: one row for each probe and key. Rows only grow, so any number of readers can look at any time. A trace that
 * records has one reader, which takes them away: see user/store/drain.h.
 */
#pragma once

#include "core/event.h"
#include "core/text/bytes.h"
#include "stages/sink/histogram.h"

/* Up to these sizes, plain stores are faster than a call of the helper. */
#define SHORT_TEXT_SIZE 32
#define SHORT_KEY_SIZE 576

/* Without a branch, so that the verifier has one path. The bytes after the text become zeros. */
static __always_inline void copy_short_text(char *field, const char *text, __u64 length)
{
#pragma unroll
	for (int at = 0; at < SHORT_TEXT_SIZE; at += sizeof(__u64)) {
		__s64 bits = 8 * ((__s64)length - at);
		__u64 has_all = (63 - bits) >> 63, has_any = -bits >> 63;

		barrier_var(has_all);
		barrier_var(has_any);
		store_bytes(field + at, load_bytes(text + at) & (has_all | ((1ULL << (bits & 63)) - 1)) & has_any);
	}
}

static __always_inline void fill_key_column(struct probekit_key_head *key, struct pk_event *event, const int column)
{
	__u32 slot = settings.keys[column].slot;
	char *field = (char *)key + settings.keys[column].offset;
	__u64 word = *slot_in(event, slot);

	if (!has_bit(event->readable, slot)) {
		key->unreadable |= 1 << column;
		key->negative |= (event->negative >> slot & 1) << column;
	} else if (settings.keys[column].size > sizeof(word) && has_bit(event->is_text, slot)) {
		const char *text = text_at(event, PK_TEXT_OFFSET(word));

		if (!column && settings.keys[column].size > SHORT_TEXT_SIZE && PK_TEXT_LENGTH(word) <= SHORT_TEXT_SIZE)
			copy_short_text(field, text, PK_TEXT_LENGTH(word));
		else
			bpf_probe_read_kernel(field, at_most(PK_TEXT_LENGTH(word), settings.keys[column].size - 1),
					      text);
		key->cut |= PK_TEXT_IS_CUT(word) << column;
	} else {
		*(__u64 *)field = word;
		key->negative |= (event->negative >> slot & 1) << column;
	}
}

/*
 * Builds the event's key in scratch_keys. The key of the "other" row, which takes the overflow, has no values. `other`
 * is 1 for that row, plus any PK_ODD_GENERATION.
 */
GLOBAL int pk_make_key(struct scratch *scratch, __u32 other)
{
	if (!scratch || !settings.totals || settings.totals_by_probe_only)
		return 0;
	struct probekit_key_head *key = element(&scratch_keys, scratch->number);
	struct pk_event *event = event_of(scratch);
	void *empty = element(&zeros, 0);

	if (!key || !event || !empty)
		return 0;
	if (settings.key_size > SHORT_KEY_SIZE)
		bpf_probe_read_kernel(key, settings.key_size, empty);
	else
		for (__u32 word = 1, count = settings.key_size / sizeof(__u64); word < count; word++)
			((volatile __u64 *)key)[word] = 0;
	*key = (struct probekit_key_head){ .probe = event->probe, .other = other };
#pragma unroll
	for (int column = 0; column < PROBEKIT_MAX_KEYS; column++)
		if ((__u32)column < settings.key_count && !(other & 1))
			fill_key_column(key, event, column);
	return 0;
}

/* Adds an empty row under the key that pk_make_key() made. A function of its own, as it needs much stack. */
GLOBAL int pk_add_row(struct scratch *scratch)
{
	if (!scratch || !settings.totals || settings.totals_by_probe_only)
		return 0;
	const struct probekit_key_head *key = element(&scratch_keys, scratch->number);
	struct probekit_total empty = { .from_zero.min = ~0ULL, .below_zero.min = ~0ULL };

	empty.row = __sync_fetch_and_add(&control.last_row, 1) + 1;
	if (key && bpf_map_update_elem(&totals, key, &empty, BPF_NOEXIST) == 0)
		__sync_fetch_and_add(&control.rows, 1);
	return 0;
}

/* The map has more room than --max-keys, for the rows that collect the hits whose own keys no longer fit. */
static __always_inline struct probekit_total *find_or_add_row(struct scratch *scratch,
							      const struct probekit_key_head *key, __u64 row_limit)
{
	struct probekit_total *total = bpf_map_lookup_elem(&totals, key);

	if (total)
		return total;
	if (control.rows < row_limit)
		pk_add_row(scratch);
	/* Look again even if the map is full: another CPU may just have filled it with this very row. */
	return bpf_map_lookup_elem(&totals, key);
}

static __always_inline struct probekit_total *choose_row(struct scratch *scratch, struct pk_event *event,
							 __u32 generation)
{
	if (settings.totals_by_probe_only)
		return element(&totals, event->probe);
	const struct probekit_key_head *key = element(&scratch_keys, scratch->number);

	if (!key)
		return NULL;
	pk_make_key(scratch, generation);
	struct probekit_total *total = find_or_add_row(scratch, key, settings.max_rows);

	if (!total && settings.drops_stack_when_full) {
		if (has_bit(event->readable, settings.stack_slot))
			COUNT(stacks_lost);
		event->readable &= ~(1ULL << settings.stack_slot % PK_MAX_SLOTS);
		pk_make_key(scratch, generation);
		total = find_or_add_row(scratch, key, settings.max_rows + settings.max_rows / 4);
	}
	if (total)
		return total;
	pk_make_key(scratch, generation | 1);
	return find_or_add_row(scratch, key, ~0ULL);
}

/* Adds to a 128-bit sum, whose high half is `wraps`. */
static __always_inline void add_wide(__s64 *sum, __s64 *wraps, __u64 value, bool is_negative)
{
	__u64 before = __sync_fetch_and_add(sum, value), after = before + value;
	__u64 overflowed = ((before ^ after) & (value ^ after)) >> 63;
	/* An unsigned value with its top bit set was just added as 2^64 too little. */
	__s64 carry = (__s64)(value >> 63) - is_negative + (__s64)overflowed * (1 - 2 * (__s64)(value >> 63));

	if (carry)
		__sync_fetch_and_add(wraps, carry);
}

GLOBAL int pk_add_measures(struct scratch *scratch, struct probekit_total *total)
{
	__u32 sum = settings.sum_slot, hist = settings.hist_slot;

	if (!scratch || !total || (sum == PK_NO_SLOT && hist == PK_NO_SLOT))
		return 0;
	struct pk_event *event = event_of(scratch);

	if (!event)
		return 0;
	if (sum != PK_NO_SLOT && !has_bit(event->readable, sum))
		__sync_fetch_and_add(&total->sum_unreadable, 1);
	else if (sum != PK_NO_SLOT)
		add_wide(&total->sum, &total->sum_wraps, *slot_in(event, sum), has_bit(event->negative, sum));
	if (hist != PK_NO_SLOT && !has_bit(event->readable, hist)) {
		__sync_fetch_and_add(&total->hist_unreadable, 1);
	} else if (hist != PK_NO_SLOT) {
		add_wide(&total->hist_sum, &total->hist_sum_wraps, *slot_in(event, hist),
			 has_bit(event->negative, hist));
		pk_add_to_histogram(total, *slot_in(event, hist), has_bit(event->negative, hist));
	}
	return 0;
}

/* For rows with no key and no measure. The map is then a per-CPU array, indexed by probe. */
static __always_inline void count_by_probe(__u32 probe)
{
	struct probekit_total *total = element(&totals, probe);

	if (total)
		__sync_fetch_and_add(&total->count, 1);
}

static __always_inline void add_to_row(struct scratch *scratch, __u32 generation)
{
	struct pk_event *event = event_of(scratch);
	struct probekit_total *total = event ? choose_row(scratch, event, generation) : NULL;

	if (!total) {
		COUNT(lost);
		return;
	}
	if (settings.sum_slot != PK_NO_SLOT || settings.hist_slot != PK_NO_SLOT)
		pk_add_measures(scratch, total);
	if (settings.repeats_waits && (event->flags & PK_EVENT_REPEATED))
		__sync_fetch_and_add(&total->count, event->repeats);
	else if (!settings.has_off_cpu || !(event->flags & PK_EVENT_WAS_COUNTED))
		__sync_fetch_and_add(&total->count, 1);
}

GLOBAL int pk_add_to_totals(struct scratch *scratch)
{
	if (!scratch || !settings.totals || settings.only_counts)
		return 0;
	__u64 is_odd = settings.drains_totals ? __sync_fetch_and_add(&control.hits_begun, PK_ONE_HIT) & 1 : 0;

	add_to_row(scratch, is_odd * PK_ODD_GENERATION);
	if (settings.drains_totals) {
		/* On arm64, only an atomic whose result is used keeps the row's additions before it. */
		__u64 ended = __sync_fetch_and_add(&control.hits_ended[is_odd], PK_ONE_HIT);

		barrier_var(ended);
	}
	return 0;
}
