/* Histograms: a count for each bucket of each row, and the exact extremes. */
#pragma once

#include "core/maps.h"

/* A retry means that another CPU has just set a new extreme, which cannot go on for long. */
#define MAX_EXTREME_RETRIES 64

GLOBAL int pk_widen(struct probekit_range *range, __u64 magnitude)
{
	if (!range || settings.hist_slot == PK_NO_SLOT)
		return 0;
	for (int retry = 0; retry < MAX_EXTREME_RETRIES; retry++) {
		__u64 min = *(volatile __u64 *)&range->min, max = *(volatile __u64 *)&range->max;

		if (magnitude < min)
			__sync_val_compare_and_swap(&range->min, min, magnitude);
		else if (magnitude > max)
			__sync_val_compare_and_swap(&range->max, max, magnitude);
		else
			break;
	}
	return 0;
}

/* Free of branches, each of which would double the verifier's paths. */
static __always_inline __u64 bucket_of(__u64 magnitude)
{
	__u64 shift = 0;

	for (__u64 step = 32; step; step /= 2) {
		__u64 rest = magnitude >> shift >> 3 >> step;

		barrier_var(rest);
		shift += ((rest | -rest) >> 63) * step;
	}
	return shift * 8 + (magnitude >> shift);
}

/* Totals are never reset, so an interval's extremes cannot be worked out from them. */
static __always_inline void widen_interval(__u64 row, __u64 magnitude, bool is_negative)
{
	struct pk_extremes_key key = { row, control.interval };
	struct pk_extremes empty = { .from_zero.min = ~0ULL, .below_zero.min = ~0ULL };
	struct pk_extremes *found = bpf_map_lookup_elem(&extremes, &key);

	if (!found) {
		bpf_map_update_elem(&extremes, &key, &empty, BPF_NOEXIST);
		found = bpf_map_lookup_elem(&extremes, &key);
	}
	if (found)
		pk_widen(is_negative ? &found->below_zero : &found->from_zero, magnitude);
}

GLOBAL int pk_add_to_histogram(struct probekit_total *total, __u64 value, __u32 is_negative)
{
	if (!total || settings.hist_slot == PK_NO_SLOT)
		return 0;
	__u64 magnitude = is_negative ? -value : value, zero = 0;
	__s64 bucket = (__s64)bucket_of(magnitude);
	struct probekit_bucket_key key = { total->row, is_negative ? -bucket : bucket };
	__u64 *count = bpf_map_lookup_elem(&buckets, &key);

	pk_widen(is_negative ? &total->below_zero : &total->from_zero, magnitude);
	if (settings.has_interval_extremes)
		widen_interval(total->row, magnitude, is_negative);
	if (!count) {
		bpf_map_update_elem(&buckets, &key, &zero, BPF_NOEXIST);
		count = bpf_map_lookup_elem(&buckets, &key);
	}
	if (count)
		__sync_fetch_and_add(count, 1);
	else
		COUNT(unbucketed);
	return 0;
}
