#include "output_support.h"

#include <stdlib.h>

#include "base/text.h"
#include "output/escape.h"

#define ROUNDS 20000

static void put_random_text(struct buffer *buffer, uint64_t *seed)
{
	static const char *const pieces[] = { "\\",
					      "x",
					      "ff",
					      "\"",
					      ";",
					      "</script>",
					      "\xef\xbf\xbd",
					      "\xe2\x80\xae\xe2\x80\xac",
					      "é",
					      "\xed\xa0\x80",
					      "\xc2\x9b",
					      "a plain run of twenty" };

	buffer->used = 0;
	for (uint64_t left = 1 + next_seeded(seed) % 10; left; left--) {
		if (next_seeded(seed) % 3)
			put(buffer, pieces[next_seeded(seed) % COUNT_OF(pieces)]);
		else
			put_char(buffer, (char)next_seeded(seed));
	}
}

static void assert_printable(const struct buffer *buffer)
{
	for (size_t at = 0, length; at < buffer->used; at += length) {
		uint32_t code_point;

		length = utf8_decode(buffer->data + at, buffer->used - at, &code_point);
		assert_true(length && !code_point_is_control(code_point));
	}
}

/* Undoes each `mark` that is followed by two hex digits of at least `least`, and compares. */
static void assert_decodes_to(const char *text, size_t length, const char *mark, long least, const struct buffer *raw)
{
	size_t mark_length = strlen(mark), used = 0;

	for (size_t at = 0; at < length; used++) {
		char digits[3] = { 0 }, byte = text[at];

		if (at + mark_length + 2 <= length && memcmp(text + at, mark, mark_length) == 0)
			memcpy(digits, text + at + mark_length, 2);
		if (strspn(digits, "0123456789abcdef") == 2 && strtol(digits, NULL, 16) >= least) {
			byte = (char)strtol(digits, NULL, 16);
			at += mark_length + 1;
		}
		at++;
		assert_true(used < raw->used && raw->data[used] == byte);
	}
	assert_int_equal(used, raw->used);
}

static void any_bytes_come_back_through_a_json_parser(void **state)
{
	(void)state;
	struct buffer raw = { 0 }, escaped = { 0 };
	uint64_t seed = 3;

	for (int round = 0; round < ROUNDS; round++) {
		put_random_text(&raw, &seed);
		escaped.used = 0;
		put_char(&escaped, '"');
		put_escaped(&escaped, raw.data, raw.used, round % 2 ? ESCAPE_SCRIPT : ESCAPE_JSON);
		assert_printable(&escaped);
		assert_false(round % 2 && memchr(escaped.data, '<', escaped.used));
		put_bytes(&escaped, "\"", 2);
		struct json_object *parsed = parse_json(escaped.data);

		assert_decodes_to(json_object_get_string(parsed), (size_t)json_object_get_string_len(parsed),
				  "\xef\xbf\xbd", 0x80, &raw);
		json_object_put(parsed);
	}
	buffer_free(&raw);
	buffer_free(&escaped);
}

static void any_bytes_are_printable_and_distinct_as_text(void **state)
{
	(void)state;
	struct buffer raw = { 0 }, escaped = { 0 };
	uint64_t seed = 4;

	for (int round = 0; round < ROUNDS; round++) {
		put_random_text(&raw, &seed);
		escaped.used = 0;
		put_escaped(&escaped, raw.data, raw.used, round % 2 ? ESCAPE_FRAME : ESCAPE_BARE);
		assert_false(round % 2 && memchr(escaped.data, ';', escaped.used));
		assert_decodes_to(escaped.data, escaped.used, "\\x", 0, &raw);
		put_escaped(&escaped, raw.data, raw.used, ESCAPE_QUOTED);
		assert_printable(&escaped);
	}
	buffer_free(&raw);
	buffer_free(&escaped);
}

static void assert_holds(struct buffer *buffer, const char *expected)
{
	put_char(buffer, '\0');
	assert_string_equal(buffer->data, expected);
	buffer_free(buffer);
}

static void integers_agree_with_printf(void **state)
{
	(void)state;
	struct buffer buffer = { 0 };
	uint64_t seed = 5;

	for (int round = 0; round < ROUNDS; round++) {
		long long number = (long long)next_seeded(&seed) >> round % 64;
		char *expected = xasprintf("%lld0x%llx", number, (unsigned long long)number);

		put_integer(&buffer, number);
		put_hex(&buffer, (uint64_t)number);
		assert_holds(&buffer, expected);
		free(expected);
	}
	put_integer(&buffer, -((wide_int)1 << 100));
	assert_holds(&buffer, "-1267650600228229401496703205376");
}

static void durations_have_three_digits(void **state)
{
	(void)state;
	const int64_t durations[] = { 0, 999, 1000, 12349, 999499, 999500, -1250000, 59990000000, 7200000000000 };
	struct buffer buffer = { 0 };

	for (size_t i = 0; i < COUNT_OF(durations); i++) {
		put_duration(&buffer, durations[i]);
		put_char(&buffer, ' ');
	}
	assert_holds(&buffer, "0ns 999ns 1.00us 12.3us 999us 1.00ms -1.25ms 60.0s 7200s ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_come_back_through_a_json_parser),
		cmocka_unit_test(any_bytes_are_printable_and_distinct_as_text),
		cmocka_unit_test(integers_agree_with_printf),
		cmocka_unit_test(durations_have_three_digits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
