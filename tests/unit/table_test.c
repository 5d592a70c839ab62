#include "output_support.h"

#include <stdlib.h>

static const char *const key_names[] = { "key" };
static const struct table_shape shape = { 1, key_names, { "bytes", PROBEKIT_DECIMAL }, { "bytes", PROBEKIT_DECIMAL } };

static struct row *hit(struct table *table, struct cell key, wide_int value)
{
	return table_add_hit(table, "p", &key, &INTEGER(value), &INTEGER(value));
}

static void every_bucket_holds_its_own_bounds(void **state)
{
	(void)state;
	for (int32_t number = 1 - PROBEKIT_BUCKETS; number < PROBEKIT_BUCKETS; number++) {
		assert_int_equal(bucket_of(bucket_low(number)), number);
		assert_int_equal(bucket_of(bucket_high(number)), number);
		if (number + 1 < PROBEKIT_BUCKETS)
			assert_true(bucket_high(number) + 1 == bucket_low(number + 1));
	}
}

static int compare_values(const void *left, const void *right)
{
	return ORDER_OF(*(const int64_t *)left, *(const int64_t *)right);
}

static void percentiles_are_within_seven_percent(void **state)
{
	(void)state;
	uint64_t seed = 1;

	for (size_t count = 1; count <= 300; count++) {
		struct table *table = table_new(&shape);
		int64_t values[300];
		struct row *row = NULL;

		for (size_t i = 0; i < count; i++) {
			values[i] = (int64_t)next_seeded(&seed) >> next_seeded(&seed) % 64;
			row = hit(table, INTEGER(0), values[i]);
		}
		qsort(values, count, sizeof(*values), compare_values);
		assert_true(row->hist.min == values[0] && row->hist.max == values[count - 1]);
		for (unsigned percent = 1; percent < 100; percent++) {
			wide_int truth = values[(count * percent + 99) / 100 - 1], value;

			assert_true(histogram_percentile(&row->hist, row->count, percent, &value));
			assert_true((value > truth ? value - truth : truth - value) * 100 <=
				    (truth < 0 ? -truth : truth) * 7);
			assert_true(value >= row->hist.min && value <= row->hist.max);
		}
		table_free(table);
	}
}

static void missing_buckets_give_no_percentile(void **state)
{
	(void)state;
	struct histogram hist = { .buckets = &(struct bucket){ 5, 2 }, .bucket_count = 1, .unreadable = 1 };
	wide_int value;

	assert_true(histogram_percentile(&hist, 3, 50, &value) && value == 5);
	assert_false(histogram_percentile(&hist, 4, 50, &value));
}

static void the_kernels_ranges_become_min_and_max(void **state)
{
	(void)state;
	const struct probekit_range empty = { UINT64_MAX, 0 }, some = { 3, 9 };
	struct histogram hist = { 0 };

	histogram_set_range(&hist, &empty, &some);
	assert_true(hist.has_min && hist.min == -9 && hist.max == -3);
	histogram_set_range(&hist, &some, &some);
	assert_true(hist.min == -9 && hist.max == 9);
	histogram_set_range(&hist, &empty, &empty);
	assert_false(hist.has_min || hist.has_max);
}

static void rows_merge_only_when_their_keys_read_the_same(void **state)
{
	(void)state;
	struct table *table = table_new(&shape);
	char text[] = "abc";
	struct row *row = hit(table, (struct cell){ .kind = CELL_TEXT, .text = text, .length = 3 }, UINT64_MAX);

	text[0] = 'x';
	assert_ptr_equal(hit(table, TEXT("abc"), UINT64_MAX), row);
	assert_string_equal(row->keys[0].text, "abc");
	assert_true(row->sum == (wide_int)UINT64_MAX * 2);
	assert_ptr_not_equal(hit(table, CUT_TEXT("abc"), 1), row);
	assert_ptr_not_equal(hit(table, INTEGER(-1), 1), hit(table, INTEGER(UINT64_MAX), 1));
	assert_ptr_not_equal(hit(table, UNREADABLE, 1), hit(table, INTEGER(0), 1));
	assert_ptr_equal(hit(table, STACK({ "f", .offset = 1 }), 1), hit(table, STACK({ "f", .offset = 2 }), 1));
	assert_ptr_not_equal(hit(table, STACK({ .file = "a", .offset = 1 }), 1),
			     hit(table, STACK({ .file = "a", .offset = 2 }), 1));
	table_free(table);
}

static void intervals_add_up_to_the_total(void **state)
{
	(void)state;
	struct table *now = table_new(&shape), *before = table_new(&shape), *rebuilt = table_new(&shape);
	uint64_t seed = 2;

	for (int interval = 0; interval < 20; interval++) {
		struct table *truth = table_new(&shape);

		for (int i = 0; i < 30; i++)
			hit(truth, INTEGER(next_seeded(&seed) % 12), (int)(next_seeded(&seed) % 900) - 100);
		table_merge(now, truth);
		struct table *change = table_subtract(now, before);

		table_sort(change);
		assert_int_equal(change->rows.count, truth->rows.count);
		vec_each(row, &change->rows) {
			const struct row *expected = table_find(truth, *row);

			assert_true((*row)->count == expected->count && (*row)->sum == expected->sum);
			assert_true(!(*row)->hist.has_min || (*row)->hist.min == expected->hist.min);
			assert_true(!(*row)->hist.has_max || (*row)->hist.max == expected->hist.max);
			assert_int_equal(histogram_bucketed(&(*row)->hist), expected->count);
		}
		table_merge(rebuilt, change);
		table_merge(before, truth);
		table_free(truth);
		table_free(change);
	}
	vec_each(row, &now->rows)
		assert_int_equal(table_find(rebuilt, *row)->count, (*row)->count);
	table_free(now);
	table_free(before);
	table_free(rebuilt);
}

static void top_keeps_the_other_row_and_totals_the_rest(void **state)
{
	(void)state;
	struct table *table = table_new(&shape);

	table_add(table, &(struct row){ .probe = "p", .is_other = true, .count = 1, .sum = 1000000 });
	table_expect_probe(table, "p");
	for (int i = 0; i < 50000; i++)
		hit(table, INTEGER(i), i / 2);
	table_keep_top(table, 2);
	assert_int_equal(table->rows.count, 3);
	assert_true(table->rows.items[0]->keys[0].integer == 49998 && table->rows.items[1]->keys[0].integer == 49999);
	assert_true(table->rows.items[2]->is_other);
	assert_int_equal(table->omitted.rows, 49998);
	assert_true(table->omitted.sum == (wide_int)24998 * 24999);
	table_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_bucket_holds_its_own_bounds),
		cmocka_unit_test(percentiles_are_within_seven_percent),
		cmocka_unit_test(missing_buckets_give_no_percentile),
		cmocka_unit_test(the_kernels_ranges_become_min_and_max),
		cmocka_unit_test(rows_merge_only_when_their_keys_read_the_same),
		cmocka_unit_test(intervals_add_up_to_the_total),
		cmocka_unit_test(top_keeps_the_other_row_and_totals_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
