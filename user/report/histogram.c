#include "report/histogram.h"

#include <string.h>

#include "base/vec.h"

int32_t bucket_of(wide_int value)
{
	uint64_t magnitude = (uint64_t)(value < 0 ? -value : value);
	int32_t number = (int32_t)magnitude;

	if (magnitude >= 16) {
		int shift = 60 - __builtin_clzll(magnitude);

		number = shift * 8 + (int32_t)(magnitude >> shift);
	}
	return value < 0 ? -number : number;
}

wide_int bucket_low(int32_t number)
{
	return number < 0 ? -(wide_int)probekit_bucket_high((uint32_t)-number) : probekit_bucket_low((uint32_t)number);
}

wide_int bucket_high(int32_t number)
{
	return number < 0 ? -(wide_int)probekit_bucket_low((uint32_t)-number) : probekit_bucket_high((uint32_t)number);
}

void histogram_set_range(struct histogram *histogram, const struct probekit_range *from_zero,
			 const struct probekit_range *below_zero)
{
	bool has_negative = below_zero->min <= below_zero->max;
	bool has_others = from_zero->min <= from_zero->max;

	histogram->has_min = histogram->has_max = has_negative || has_others;
	histogram->min = has_negative ? -(wide_int)below_zero->max : from_zero->min;
	histogram->max = has_others ? from_zero->max : -(wide_int)below_zero->min;
}

uint64_t histogram_bucketed(const struct histogram *histogram)
{
	uint64_t total = 0;

	for (size_t i = 0; i < histogram->bucket_count; i++)
		total += histogram->buckets[i].count;
	return total;
}

static uint64_t less(uint64_t count, uint64_t taken)
{
	return count > taken ? count - taken : 0;
}

uint64_t histogram_readable(const struct histogram *histogram, uint64_t hits)
{
	return less(hits, histogram->unreadable);
}

/* No bucket is wider than 12.5%, so its middle is within 6.25% of all that it holds. */
static wide_int middle_of(const struct histogram *histogram, int32_t number)
{
	wide_int low = bucket_low(number), high = bucket_high(number);

	if (histogram->has_min && histogram->min > low)
		low = histogram->min;
	if (histogram->has_max && histogram->max < high)
		high = histogram->max;
	return (low + high) / 2;
}

bool histogram_percentile(const struct histogram *histogram, uint64_t hits, unsigned percent, wide_int *value)
{
	uint64_t total = histogram_readable(histogram, hits);

	if (!total || histogram_bucketed(histogram) != total)
		return false;
	uint64_t rank = (uint64_t)(((wide_int)total * percent + 99) / 100);
	const struct bucket *bucket = histogram->buckets;

	for (uint64_t seen = bucket->count; seen < rank; seen += bucket->count)
		bucket++;
	if (rank == total && histogram->has_max)
		*value = histogram->max;
	else if (rank <= 1 && histogram->has_min)
		*value = histogram->min;
	else
		*value = middle_of(histogram, bucket->number);
	return true;
}

/* Where the bucket is, or would be inserted. */
static size_t position_of(const struct histogram *histogram, int32_t number)
{
	size_t low = 0, high = histogram->bucket_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (histogram->buckets[middle].number < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_bucket(struct arena *arena, struct histogram *histogram, const struct bucket *bucket)
{
	size_t at = position_of(histogram, bucket->number);

	if (at < histogram->bucket_count && histogram->buckets[at].number == bucket->number) {
		histogram->buckets[at].count += bucket->count;
		return;
	}
	histogram->buckets = vec_with_room(arena, histogram->buckets, histogram->bucket_count,
					   &histogram->bucket_capacity, sizeof(*bucket));
	memmove(&histogram->buckets[at + 1], &histogram->buckets[at], (histogram->bucket_count - at) * sizeof(*bucket));
	histogram->buckets[at] = *bucket;
	histogram->bucket_count++;
}

void histogram_merge(struct arena *arena, struct histogram *into, uint64_t into_hits, const struct histogram *from,
		     uint64_t from_hits)
{
	if (histogram_readable(from, from_hits)) {
		bool is_first = !histogram_readable(into, into_hits);

		into->has_min = from->has_min && (is_first || into->has_min);
		into->has_max = from->has_max && (is_first || into->has_max);
		if (is_first || from->min < into->min)
			into->min = from->min;
		if (is_first || from->max > into->max)
			into->max = from->max;
	}
	into->sum += from->sum;
	into->unreadable += from->unreadable;
	for (size_t i = 0; i < from->bucket_count; i++) {
		const struct bucket *bucket = &from->buckets[i];

		/* A pinned map can hold any number. The values of one that is out of range count as unbucketed. */
		if (bucket->count && bucket->number > -PROBEKIT_BUCKETS && bucket->number < PROBEKIT_BUCKETS)
			add_bucket(arena, into, bucket);
	}
}

static void subtract_buckets(struct histogram *now, const struct histogram *before)
{
	size_t kept = 0;

	for (size_t i = 0; i < now->bucket_count; i++) {
		struct bucket bucket = now->buckets[i];
		size_t at = position_of(before, bucket.number);

		if (at < before->bucket_count && before->buckets[at].number == bucket.number)
			bucket.count = less(bucket.count, before->buckets[at].count);
		if (bucket.count)
			now->buckets[kept++] = bucket;
	}
	now->bucket_count = kept;
}

static void deduce_extreme(int32_t number, bool *is_known, wide_int *extreme)
{
	if (bucket_low(number) == bucket_high(number)) {
		*is_known = true;
		*extreme = bucket_low(number);
	}
}

void histogram_subtract(struct histogram *now, uint64_t now_hits, const struct histogram *before, uint64_t before_hits)
{
	uint64_t added = less(histogram_readable(now, now_hits), histogram_readable(before, before_hits));

	if (histogram_readable(before, before_hits)) {
		now->has_min = now->has_min && before->has_min && now->min < before->min;
		now->has_max = now->has_max && before->has_max && now->max > before->max;
	}
	now->sum -= before->sum;
	now->unreadable = less(now->unreadable, before->unreadable);
	subtract_buckets(now, before);
	if (!added || histogram_bucketed(now) != added)
		return;
	deduce_extreme(now->buckets[0].number, &now->has_min, &now->min);
	deduce_extreme(now->buckets[now->bucket_count - 1].number, &now->has_max, &now->max);
	if (added == 1 && bucket_of(now->sum) == now->buckets[0].number) {
		now->has_min = now->has_max = true;
		now->min = now->max = now->sum;
	}
}
