/* The distribution of a value, in the buckets that the kernel side uses (see probekit/pinned.h). */
#pragma once

#include "base/memory.h"
#include "report/model.h"

struct bucket {
	int32_t number; /* negative for values below zero; its magnitude is less than PROBEKIT_BUCKETS */
	uint64_t count;
};

/* A zeroed one is empty. */
struct histogram {
	bool has_min, has_max; /* each is exact where it is known */
	wide_int min, max;
	wide_int sum;
	uint64_t unreadable;
	struct bucket *buckets; /* in a table they ascend; table_add() takes them in any order */
	size_t bucket_count, bucket_capacity;
};

int32_t bucket_of(wide_int value);
/* The least and the greatest value in a bucket. */
wide_int bucket_low(int32_t number);
wide_int bucket_high(int32_t number);

/* Sets min and max from the ranges of magnitudes that the kernel keeps. */
void histogram_set_range(struct histogram *histogram, const struct probekit_range *from_zero,
			 const struct probekit_range *below_zero);
/* How many values the buckets hold. */
uint64_t histogram_bucketed(const struct histogram *histogram);
/* How many of its row's `hits` had a value. */
uint64_t histogram_readable(const struct histogram *histogram, uint64_t hits);
/* False if there are no values, or if the buckets do not hold them all. */
bool histogram_percentile(const struct histogram *histogram, uint64_t hits, unsigned percent, wide_int *value);

/* The arithmetic behind tables. `*_hits` is the count of the row that each histogram belongs to. */
void histogram_merge(struct arena *arena, struct histogram *into, uint64_t into_hits, const struct histogram *from,
		     uint64_t from_hits);
void histogram_subtract(struct histogram *now, uint64_t now_hits, const struct histogram *before, uint64_t before_hits);
