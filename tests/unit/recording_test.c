/* Recordings, written through the real writer with a made-up clock, and read back. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "report/cells.h"
#include "store/recording/recorder.h"
#include "store/recording/source.h"
#include "tables.h"

/* 2026-03-01 03:00:00 UTC */
#define EPOCH 1772334000ULL
#define AT(second) ((EPOCH + (second)) * NS_PER_SECOND)
#define ALL_TIME ((struct time_range){ 0, UINT64_MAX })

static char folder[] = "/dev/shm/recording_test.XXXXXX", *path;

static struct schema_probe probes[] = { { .name = "app:hit" } };
static const struct schema schema = {
	.probes = { probes, .count = 1 },
	.keys = { { .name = "key" }, { .name = "stack" } },
	.key_count = 2,
	.sum = { .name = "size" },
	.hist = { .name = "size" },
	.records = { .key_slots = { 0, 1 }, .stack_slot = 1 },
};

static struct cell random_key(void)
{
	static const struct cell keys[] = {
		{ .kind = CELL_UNREADABLE },
		{ .kind = CELL_NULL },
		{ CELL_INTEGER, PROBEKIT_HEX, .integer = UINT64_MAX },
		{ CELL_INTEGER, .integer = INT64_MIN },
		{ CELL_INTEGER, PROBEKIT_LABELLED, 3, .text = "Lock:tuple" },
		{ CELL_REAL, PROBEKIT_DOUBLE, .real = -0.0 },
		{ CELL_REAL, PROBEKIT_DOUBLE, .real = 2 },
		{ CELL_REAL, PROBEKIT_FLOAT, .real = NAN },
		{ CELL_REAL, PROBEKIT_DOUBLE, .real = -INFINITY },
		{ CELL_TEXT, PROBEKIT_TEXT, .text = "" },
		{ CELL_TEXT, PROBEKIT_TEXT, .text = "12", .length = 2 },
		{ CELL_TEXT, PROBEKIT_TEXT, .text = "12", .length = 2, .is_cut = true },
		{ CELL_TEXT, PROBEKIT_TEXT, .text = "a\0\xff';", .length = 5 },
	};

	return keys[random() % COUNT_OF(keys)];
}

static void add_random_hit(struct table *table)
{
	static const struct frame pool[] = {
		{ "main", .file = "/bin/app" },
		{ "schedule", "[kernel]", .is_kernel = true },
		{ "work (a.py:3)", .kind = FRAME_PYTHON },
		{ .file = "/lib/x.so", .offset = 0x1234 },
		{ .offset = UINT64_MAX },
	};
	struct frame frames[3];
	struct stack stack = { frames, random() % 4, random() % 5 == 0 };

	for (size_t i = 0; i < stack.count; i++)
		frames[i] = pool[random() % COUNT_OF(pool)];
	const struct cell keys[] = { random_key(), cell_from_stack(random() % 9 ? &stack : NULL) };
	wide_int sizes[] = { random() % 1000, -(wide_int)random(), UINT64_MAX };
	struct cell size = { random() % 9 ? CELL_INTEGER : CELL_UNREADABLE, .integer = sizes[random() % 3] };

	table_add_hit(table, "app:hit", random() % 20 ? keys : NULL, &size, &size);
}

/* One run. Each second loses one event if its number ends in 7. What falls in `range` is also added to `truth`. */
static void record(uint64_t first, uint64_t count, uint64_t keep_ns, struct time_range range, struct table *truth)
{
	struct recorder *recorder =
		recorder_open(&(struct recorder_options){ path, "in a test", .keep_ns = keep_ns }, &schema);
	struct summary summary = { .schema = &schema };

	assert_non_null(recorder);
	for (uint64_t second = first; second < first + count; second++) {
		struct table *change = totals_new_table(&schema);
		struct period period = { .time_ns = AT(second + 1), .length_ns = NS_PER_SECOND };

		for (long hits = random() % 12; hits > 0; hits--)
			add_random_hit(change);
		summary.lost += second % 10 == 7;
		assert_int_equal(recorder_add(recorder, change, &period, &summary), 0);
		if (AT(second) >= range.start_ns && AT(second) < range.end_ns)
			table_merge(truth, change);
		table_free(change);
	}
	recorder_close(recorder);
}

static bool rows_are_equal(const struct row *left, const struct row *right)
{
	const struct histogram *a = &left->hist, *b = &right->hist;
	bool is_equal = left->count == right->count && left->sum == right->sum &&
			left->sum_unreadable == right->sum_unreadable && a->sum == b->sum &&
			a->unreadable == b->unreadable && a->has_min == b->has_min && a->min == b->min &&
			a->max == b->max && a->bucket_count == b->bucket_count &&
			(!left->keys || left->keys[0].style == right->keys[0].style);

	for (size_t i = 0; is_equal && i < a->bucket_count; i++)
		is_equal = a->buckets[i].number == b->buckets[i].number && a->buckets[i].count == b->buckets[i].count;
	return is_equal;
}

static bool tables_are_equal(struct table *read, const struct table *truth)
{
	vec_each(row, &truth->rows) {
		const struct row *found = table_find(read, *row);

		if (!found || !rows_are_equal(found, *row))
			return false;
	}
	return totals_count_hits(read) == totals_count_hits(truth);
}

static struct table *read_back(struct recording_source *recording, struct recording_query query)
{
	query.detail = STACKS_WHOLE;
	if (recording_open(recording, path) || recording_select(recording, &query))
		return NULL;
	return source_read_totals(&recording->base);
}

static void expect_recording(struct recording_source *recording, struct time_range range, struct table *truth)
{
	struct table *read = read_back(recording, (struct recording_query){ .range = range });

	assert_non_null(read);
	assert_true(truth->rows.count > 0 && tables_are_equal(read, truth));
	table_free(read);
	table_free(truth);
}

static void any_range_gives_what_was_written_in_it(void **state __attribute__((unused)))
{
	for (unsigned seed = 0; seed < 12; seed++) {
		srandom(seed);
		struct time_range range = { AT(random() % 25), AT(55 + random() % 25) };
		struct table *truth = totals_new_table(&schema);
		struct recording_source recording;

		unlink(path);
		record(0, 30, 0, range, truth);
		record(50, 30, 0, range, truth);
		expect_recording(&recording, range, truth);
		assert_int_equal(recording.covered_ns, range.end_ns - range.start_ns - 20 * NS_PER_SECOND);
		assert_int_equal(recording.gaps.count, 1);
		assert_memory_equal(recording.gaps.items, (&(struct time_range){ AT(30), AT(50) }), sizeof(range));
		recording_close(&recording);
	}
}

static void losses_keep_their_seconds(void **state __attribute__((unused)))
{
	struct time_range range = { AT(8), AT(30) };
	struct table *truth = totals_new_table(&schema);
	struct recording_source recording;
	struct summary summary;

	record(0, 40, 0, range, truth);
	expect_recording(&recording, range, truth);
	source_read_summary(&recording.base, &summary);
	assert_int_equal(summary.lost, 2);
	assert_int_equal(recording.lossy.count, 2);
	assert_memory_equal(&recording.lossy.items[1], (&(struct time_range){ AT(27), AT(28) }), sizeof(range));
	recording_close(&recording);
}

static off_t file_size(void)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status.st_size;
}

static void keep_bounds_the_file_and_spares_the_last_seconds(void **state __attribute__((unused)))
{
	struct time_range kept = { AT(1900), AT(2000) };
	struct table *truth = totals_new_table(&schema);
	struct recording_source recording;

	record(0, 300, 100 * NS_PER_SECOND, kept, truth);
	off_t steady_size = file_size();

	record(300, 1700, 100 * NS_PER_SECOND, kept, truth);
	assert_in_range(file_size(), 1, steady_size * 5 / 4);
	expect_recording(&recording, ALL_TIME, truth);
	assert_int_equal(recording.time.start_ns, kept.start_ns);
	assert_int_equal(recording.catalog.runs.count, 1);
	recording_close(&recording);
}

static void a_clock_that_is_set_back_loses_nothing(void **state __attribute__((unused)))
{
	struct table *truth = totals_new_table(&schema);
	struct recording_source recording;

	record(20, 20, 0, ALL_TIME, truth);
	record(10, 20, 0, ALL_TIME, truth);
	expect_recording(&recording, ALL_TIME, truth);
	assert_int_equal(recording.covered_ns, 40 * NS_PER_SECOND);
	recording_close(&recording);
}

static void a_timeline_has_every_hit_in_few_steps(void **state __attribute__((unused)))
{
	struct table *truth = totals_new_table(&schema);
	struct timeline *timeline = timeline_new(0), *live = timeline_new(0);
	struct recording_source recording;
	uint64_t hits[2] = { 0 };

	record(0, 600, 0, ALL_TIME, truth);
	record(900, 600, 0, ALL_TIME, truth);
	assert_int_equal(recording_open(&recording, path), 0);
	assert_int_equal(recording_select(&recording, &(struct recording_query){ ALL_TIME, .step_ns = NS_PER_SECOND,
										 .timeline = timeline }),
			 0);
	while (recording_has_next_step(&recording)) {
		struct period period;
		struct table *change = recording_next_step(&recording, &period);

		timeline_add_table(live, change, &period);
		table_free(change);
	}
	assert_int_equal(timeline->steps.count, 240);
	assert_int_equal(live->steps.count, 240);
	for (size_t i = 0; i < 240; i++) {
		const struct timeline_step *steps[] = { &timeline->steps.items[i], &live->steps.items[i] };

		for (size_t side = 0; side < 2; side++) {
			assert_int_equal(steps[side]->start_ns, AT(5 * i + (i < 120 ? 0 : 300)));
			assert_int_equal(steps[side]->covered_ns, 5 * NS_PER_SECOND);
			for (size_t entry = 0; entry < steps[side]->count; entry++)
				hits[side] += steps[side]->entries[entry].count;
		}
		assert_int_equal(hits[0], hits[1]);
	}
	assert_int_equal(hits[0], totals_count_hits(truth));
	timeline_free(timeline);
	timeline_free(live);
	recording_close(&recording);
	table_free(truth);
}

/* Damage may fall where nothing is stored. Otherwise it must be refused: it may never give other totals. */
static void damage_is_refused_or_harmless(void **state __attribute__((unused)))
{
	struct table *truth = totals_new_table(&schema);
	size_t refused = 0;

	record(0, 60, 0, ALL_TIME, truth);
	size_t size = (size_t)file_size();
	unsigned char *sound = xcalloc(1, size), zeros[512] = { 0 };
	int file = open(path, O_RDWR);

	assert_int_equal(read(file, sound, size), size);
	for (int round = 0; round < 1200; round++) {
		off_t at = random() % (off_t)(size - sizeof(zeros));
		struct recording_source recording;

		if (round % 40 == 0)
			assert_int_equal(ftruncate(file, at), 0);
		else if (round % 10 == 0)
			assert_int_equal(pwrite(file, zeros, sizeof(zeros), at), sizeof(zeros));
		else
			assert_int_equal(pwrite(file, &(unsigned char){ sound[at] ^ 1 << random() % 8 }, 1, at), 1);
		struct table *read = read_back(&recording, (struct recording_query){ .range = ALL_TIME });

		if (read && (!tables_are_equal(read, truth) || recording.scan.counters.lost != 6))
			fail_msg("damage %d, at byte %ld, changed the totals", round, (long)at);
		if (!read && error_status() != STATUS_BAD_INPUT)
			fail_msg("damage at byte %ld gave: %s", (long)at, error_text());
		refused += !read;
		table_free(read);
		recording_close(&recording);
		assert_int_equal(pwrite(file, sound, size, 0), size);
	}
	assert_in_range(refused, 200, 1199);
	close(file);
	free(sound);
	table_free(truth);
}

static void times_are_read_as_people_mean_them(void **state __attribute__((unused)))
{
	/* From 03:00 to 04:00 on the next day. */
	const struct time_range recorded = { AT(0), AT(25 * 3600) }, brief = { AT(0), AT(300) };
	const struct {
		const char *from, *to;
		struct time_range recorded, wanted;
	} cases[] = {
		{ "03:10", "03:15:30.5", recorded, { AT(87000), AT(87330) + NS_PER_SECOND / 2 } },
		{ "23:50", "0:10", recorded, { AT(75000), AT(76200) } },
		{ "02:00", NULL, brief, { AT(0) - 3600 * NS_PER_SECOND, UINT64_MAX } },
		{ "03:10", NULL, brief, { AT(600), UINT64_MAX } },
		{ NULL, "03:10", brief, { 0, AT(600) } },
		{ "-10m", NULL, recorded, { AT(89400), UINT64_MAX } },
		{ "-1d", "+90s", recorded, { AT(3600), AT(3690) } },
		{ "2026-03-01T05:00+01:00", "2026-03-02", recorded, { AT(3600), AT(75600) } },
		{ "2026-03-01 03:00:01Z", "@1772334002", recorded, { AT(1), AT(2) } },
	};
	struct time_range range;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(time_range_parse((struct typed_time){ "--from", cases[i].from },
						  (struct typed_time){ "--to", cases[i].to }, cases[i].recorded,
						  &range),
				 0);
		assert_memory_equal(&range, &cases[i].wanted, sizeof(range));
	}
	for (const char *const *bad =
		     (const char *[]){ "", "3", "25:00", "03:10x", "2026-02-30", "-", "-5", "@", "@1m", NULL };
	     *bad; bad++)
		assert_int_equal(time_range_parse((struct typed_time){ "--from", *bad }, (struct typed_time){ 0 },
						  recorded, &range),
				 -1);
}

static int start_afresh(void **state __attribute__((unused)))
{
	srandom(1);
	unlink(path);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(any_range_gives_what_was_written_in_it, start_afresh),
		cmocka_unit_test_setup(losses_keep_their_seconds, start_afresh),
		cmocka_unit_test_setup(keep_bounds_the_file_and_spares_the_last_seconds, start_afresh),
		cmocka_unit_test_setup(a_clock_that_is_set_back_loses_nothing, start_afresh),
		cmocka_unit_test_setup(a_timeline_has_every_hit_in_few_steps, start_afresh),
		cmocka_unit_test_setup(damage_is_refused_or_harmless, start_afresh),
		cmocka_unit_test(times_are_read_as_people_mean_them),
	};

	/* In memory, as each second is synced to the disk. */
	if (!mkdtemp(folder) || setenv("TZ", "UTC", 1))
		return 1;
	path = xasprintf("%s/a b?c%%.db", folder);
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	unlink(path);
	free(path);
	return rmdir(folder) || failed;
}
