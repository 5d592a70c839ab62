#include "lang/number.h"

#include <inttypes.h>

#include "lang/list.h"
#include "lang_support.h"

static enum number_status scan(const char *text, struct integer *integer)
{
	return integer_scan(text, strlen(text), integer);
}

static void integers_read_back_as_printf_wrote_them(void **state)
{
	for (int i = 0; i < 2000; i++) {
		uint64_t value = random_magnitude();
		const char *texts[] = {
			arena_printf(*state, "%" PRIu64, value),
			arena_printf(*state, "0X%" PRIx64, value),
			arena_printf(*state, "0o%" PRIo64, value),
			arena_printf(*state, "%" PRId64, (int64_t)value),
		};
		struct integer integer;

		assert_int_equal(scan(random_item(texts), &integer), NUMBER_OK);
		assert_int_equal(integer_bits(integer), value);
	}
}

static void integers_stop_at_64_bits(void **state)
{
	static const char *const malformed[] = { "", "-", "0x", "1x", "0b2", "0o8", " 1", "1.0", "--1" };
	struct integer integer;

	(void)state;
	assert_int_equal(scan("18446744073709551615", &integer), NUMBER_OK);
	assert_int_equal(scan("18446744073709551616", &integer), NUMBER_TOO_LARGE);
	assert_int_equal(scan("-9223372036854775808", &integer), NUMBER_OK);
	assert_int_equal(scan("-9223372036854775809", &integer), NUMBER_TOO_LARGE);
	assert_int_equal(scan("-0", &integer), NUMBER_OK);
	assert_false(integer.is_negative);
	for (size_t i = 0; i < COUNT_OF(malformed); i++)
		assert_int_equal(scan(malformed[i], &integer), NUMBER_MALFORMED);
}

static void durations_and_sizes_are_exact(void **state)
{
	static const struct {
		int (*parse)(const char *, const char *, uint64_t *);
		const char *text;
		uint64_t value;
	} cases[] = {
		{ duration_parse, "7ns", 7 },
		{ duration_parse, "10ms", 10000000 },
		{ duration_parse, "1.5s", 1500000000 },
		{ duration_parse, ".1us", 100 },
		{ duration_parse, "2", 2000000000 },
		{ duration_parse, "0.5m", 30000000000 },
		{ duration_parse, "1h", 3600000000000 },
		{ size_parse, "4096", 4096 },
		{ size_parse, "4M", 4194304 },
		{ size_parse, "1.5KiB", 1536 },
	};
	uint64_t value;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_succeeded(cases[i].parse("-x", cases[i].text, &value));
		assert_int_equal(value, cases[i].value);
	}
	assert_bad_input(duration_parse("-d", "10x", &value), "-d takes a duration");
	assert_bad_input(duration_parse("-d", "0s", &value), "above zero");
	assert_bad_input(duration_parse("-d", "99999999999h", &value), "too long");
	assert_bad_input(size_parse("-b", "-1M", &value), "takes a size");
	assert_bad_input(unsigned_parse("--top", "-1", 1, 9, &value), "from 1 to 9");
}

static void lists_split_only_at_the_top_level(void **state)
{
	static const char *const pieces[] = {
		"plain",
		"str(arg0, arg1)",
		"map<int, pair<a, b>>::at",
		"a->b",
		"T::operator<",
		"\"x, y\"",
		"T::operator<<(int, int)",
		"T::operator->",
		"T::operator,(T)",
		"f[go.shape.int,string]",
	};

	for (int i = 0; i < 500; i++) {
		const char *wanted[] = { random_item(pieces), random_item(pieces), random_item(pieces) };
		string_list items = { 0 };

		assert_succeeded(list_split(arena_printf(*state, "%s,%s , %s", wanted[0], wanted[1], wanted[2]), *state,
					    &items));
		assert_int_equal(items.count, 3);
		for (size_t j = 0; j < 3; j++)
			assert_string_equal(items.items[j], wanted[j]);
	}
	assert_bad_input(list_split("a,,b", *state, &(string_list){ 0 }), "empty item");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(integers_read_back_as_printf_wrote_them),
		arena_test(integers_stop_at_64_bits),
		arena_test(durations_and_sizes_are_exact),
		arena_test(lists_split_only_at_the_top_level),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
