/* Totals: one row for each probe and key. Rows only grow, so any number of readers can look at any time. */
#pragma once

#include "histogram.h"

static __always_inline void fill_key_column(struct probekit_key_head *key, struct pk_event *event, const int column)
{
	__u32 slot = settings.keys[column].slot;
	char *field = (char *)key + settings.keys[column].offset;
	__u64 word = *slot_in(event, slot);

	if (!has_bit(event->readable, slot)) {
		key->unreadable |= 1 << column;
	} else if (settings.keys[column].size > sizeof(word) && has_bit(event->is_text, slot)) {
		bpf_probe_read_kernel(field, at_most(PK_TEXT_LENGTH(word), settings.keys[column].size - 1),
				      text_at(event, PK_TEXT_OFFSET(word)));
		key->cut |= PK_TEXT_IS_CUT(word) << column;
	} else {
		*(__u64 *)field = word;
		key->negative |= (event->negative >> slot & 1) << column;
	}
}

/* An "other" key has no values. */
STAGE int pk_make_key(struct frame *frame, __u32 is_other)
{
	if (!frame || !settings.totals || settings.totals_by_probe_only)
		return 0;
	struct probekit_key_head *key = element(&scratch_keys, frame->number);
	struct pk_event *event = event_of(frame);
	void *empty = element(&zeros, 0);

	if (!key || !event || !empty)
		return 0;
	if (settings.key_count)
		bpf_probe_read_kernel(key, settings.key_size, empty);
	*key = (struct probekit_key_head){ .probe = event->probe, .other = is_other };
#pragma unroll
	for (int column = 0; column < PROBEKIT_MAX_KEYS; column++)
		if ((__u32)column < settings.key_count && !is_other)
			fill_key_column(key, event, column);
	return 0;
}

/* The map has room beyond the limit on rows, for those that take what no longer fits. */
static __always_inline struct probekit_total *row_for(const struct probekit_key_head *key, __u64 row_limit)
{
	struct probekit_total *total = bpf_map_lookup_elem(&totals, key);

	if (total)
		return total;
	/* The row that has just filled the map may be this very one, added by another CPU. */
	if (control.rows >= row_limit)
		return bpf_map_lookup_elem(&totals, key);
	struct probekit_total empty = { .from_zero.min = ~0ULL, .below_zero.min = ~0ULL };

	empty.row = __sync_fetch_and_add(&control.last_row, 1) + 1;
	if (bpf_map_update_elem(&totals, key, &empty, BPF_NOEXIST) == 0)
		__sync_fetch_and_add(&control.rows, 1);
	return bpf_map_lookup_elem(&totals, key);
}

static __always_inline struct probekit_total *find_row(struct frame *frame, struct pk_event *event)
{
	if (settings.totals_by_probe_only)
		return element(&totals, event->probe);
	const struct probekit_key_head *key = element(&scratch_keys, frame->number);

	if (!key)
		return NULL;
	pk_make_key(frame, false);
	struct probekit_total *total = row_for(key, settings.max_rows);

	if (!total && settings.drops_stack_when_full) {
		if (has_bit(event->readable, settings.stack_slot))
			COUNT(stacks_lost);
		event->readable &= ~(1ULL << settings.stack_slot % PK_MAX_SLOTS);
		pk_make_key(frame, false);
		total = row_for(key, settings.max_rows + settings.max_rows / 4);
	}
	if (total)
		return total;
	pk_make_key(frame, true);
	return row_for(key, ~0ULL);
}

static __always_inline void add_wide(__s64 *sum, __s64 *wraps, __u64 value, bool is_negative)
{
	__u64 before = __sync_fetch_and_add(sum, value), after = before + value;
	__u64 overflowed = ((before ^ after) & (value ^ after)) >> 63;
	/* An unsigned value with its top bit set was just added as 2^64 too little. */
	__s64 carry = (__s64)(value >> 63) - is_negative + (__s64)overflowed * (1 - 2 * (__s64)(value >> 63));

	if (carry)
		__sync_fetch_and_add(wraps, carry);
}

STAGE int pk_add_measures(struct frame *frame, struct probekit_total *total)
{
	__u32 sum = settings.sum_slot, hist = settings.hist_slot;

	if (!frame || !total || (sum == PK_NO_SLOT && hist == PK_NO_SLOT))
		return 0;
	struct pk_event *event = event_of(frame);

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

/* All that there is to do where rows have no key and no measure. */
static __always_inline void count_by_probe(__u32 probe)
{
	struct probekit_total *total = element(&totals, probe);

	if (total)
		__sync_fetch_and_add(&total->count, 1);
}

STAGE int pk_add_to_totals(struct frame *frame)
{
	if (!frame || !settings.totals || settings.only_counts)
		return 0;
	struct pk_event *event = event_of(frame);
	struct probekit_total *total = event ? find_row(frame, event) : NULL;

	if (!total) {
		COUNT(lost);
		return 0;
	}
	if (settings.sum_slot != PK_NO_SLOT || settings.hist_slot != PK_NO_SLOT)
		pk_add_measures(frame, total);
	if (!settings.has_off_cpu || !(event->flags & PK_EVENT_WAS_COUNTED))
		__sync_fetch_and_add(&total->count, 1);
	return 0;
}
