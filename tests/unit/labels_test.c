#include "lang/labels.h"

#include <inttypes.h>

#include "lang_support.h"

static const char *describe(const char *bytes, size_t size, struct arena *arena)
{
	label_list labels = { 0 };
	const char *text = "";

	assert_succeeded(labels_parse("states", bytes, size, arena, &labels));
	vec_each(label, &labels)
		text = arena_printf(arena, "%s%" PRId64 "=%s;", text, (int64_t)label->value, label->name);
	return text;
}

static void every_style_gives_the_same_labels(void **state)
{
	static const char *const files[] = {
		"0,IDLE\n16,BUSY",
		"\xef\xbb\xbfvalue;name\r\n0;IDLE\r\n;\r\n0x10;BUSY;\r\n",
		"sep=;\rStates of release 15\r\r\"Name\";\"Value\"\r\"IDLE\";\"0\"\r\"BUSY\";\"16\"\r",
		"# states\n0\tIDLE # the first\n\n016   BUSY // the last\n",
		"[states]\n; a comment\nIDLE = 0\nBUSY: 0x10\n",
		"0,\tIDLE,\"asleep, or new\"\n16.0,\tBUSY,running\n",
		"#ifndef S_H\n#define S_H\n#define IDLE 0 /* a\nb */\n#define BUSY (020UL)\n#endif\n",
		"typedef enum {\n\tIDLE = 0,\n\tBUSY = 0x10\n} state_t;\n",
		"| value | name |\n|---|---|\n| 0 | IDLE |\n| 16 | BUSY |\n",
		"```ini\nIDLE = (0)\nBUSY = (16)\n```\n",
		"id,name\n0,IDLE\nid,name\n0,IDLE\n16,BUSY\n",
	};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		assert_string_equal(describe(files[i], strlen(files[i]), *state), "0=IDLE;16=BUSY;");
	const char *numbered = "idle,1\nphase 2,100\n";

	assert_string_equal(describe(numbered, strlen(numbered), *state), "1=idle;100=phase 2;");
}

static void other_encodings_become_utf8(void **state)
{
	static const char little[] = { '\xff', '\xfe', '1', 0, ',', 0, '\xe9', 0, '\x3d', '\xd8', 0, '\xde' };
	static const char big[] = { 0, '1', 0, ',', 0, '\xe9' };

	assert_string_equal(describe(little, sizeof(little), *state), "1=\u00e9\U0001f600;");
	assert_string_equal(describe(big, sizeof(big), *state), "1=\u00e9;");
	assert_string_equal(describe("1,\xe9", 3, *state), "1=\u00e9;");
	assert_string_equal(describe("1,\xe9\n2,\xc3\xa9", 8, *state), "1=\u00e9;2=\u00e9;");
	/* Half a character, and half a surrogate pair. */
	assert_bad_input(labels_parse("states", big, sizeof(big) - 1, *state, &(label_list){ 0 }), "not a text file");
	assert_bad_input(labels_parse("states", little, sizeof(little) - 2, *state, &(label_list){ 0 }),
			 "not a text file");
}

static void any_name_goes_with_any_separator(void **state)
{
	static const char *const names[][2] = {
		{ "IDLE", "IDLE" },
		{ "wait for lock", "wait for lock" },
		{ "IO:Read", "IO:Read" },
		{ "\"a, b; c=1\"", "a, b; c=1" },
		{ "\"say \"\"hi\"\"\"", "say \"hi\"" },
		{ "phase2", "phase2" },
		{ "it's", "it's" },
	};
	static const char *const separators[] = { ",", ", ", ";", "\t", " ", "=", " = " };

	for (int i = 0; i < 1000; i++) {
		const char *const *name = random_item(names), *separator = random_item(separators);
		int64_t value = (int64_t)(i % 3 ? random_magnitude() : 0 - random_magnitude());
		const char *number = arena_printf(*state, i % 4 ? "%" PRId64 : "0x%" PRIx64, value);
		bool is_value_first = random() % 2;
		const char *line = arena_printf(*state, "%s%s%s\n", is_value_first ? number : name[0], separator,
						is_value_first ? name[0] : number);

		assert_string_equal(describe(line, strlen(line), *state),
				    arena_printf(*state, "%" PRId64 "=%s;", value, name[1]));
	}
}

static void doubtful_lines_are_errors_with_their_number(void **state)
{
	static const char *const cases[][2] = {
		{ "0,IDLE\n1,2\n", "states:2: '1,2' has two numbers" },
		{ "0 IDLE\n\n1 phase 2\n", "states:3: '1 phase 2' has two numbers" },
		{ "0,IDLE\nBUSY\n", "states:2:" },
		{ "0x1G,IDLE\n1,BUSY\n", "states:1:" },
		{ "value,name\nn/a,IDLE\n1,BUSY\n", "states:2:" },
		{ "0;IDLE\n1,5;BUSY\n", "states:2:" },
		{ "#define A (1 << 2)\n#define B 8\n", "states:1:" },
		{ "A = 1,\nB = A + 1,\n", "states:2:" },
		{ "99999999999999999999,BIG\n", "64 bits" },
		{ "1,IDLE\n0x1,BUSY\n", "states:2: 1 is BUSY here, but IDLE on line 1" },
		{ "value,name\n,IDLE\n1,BUSY\n", "states:2:" },
		{ "0,IDLE\n#N/A,BUSY\n", "states:2:" },
		{ "IDLE,0\nBUSY,1\nWAIT\t#REF!\n", "states:3:" },
		{ "0,IDLE\n(1),BUSY\n", "states:2: '(1),BUSY' has a number in brackets" },
		{ "BUSY\t1\nWAIT\t2,000\n", "states:2: 'WAIT\\x092,000' has a comma between digits" },
		{ "WAIT=2,000\nBUSY=1\n", "states:1: 'WAIT=2,000' has a comma between digits" },
		{ "1 BUSY\n2,000 WAIT\n", "states:2: '2,000 WAIT' has a comma between digits" },
		{ "\"IDLE\nor new\",0\nBUSY,1\n", "states:1: '\"IDLE' has a quote" },
		{ "value,name\n", "holds no labels" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_bad_input(labels_parse("states", cases[i][0], strlen(cases[i][0]), *state, &(label_list){ 0 }),
				 cases[i][1]);
	assert_bad_input(labels_load("/proc/self/auxv", *state, &(label_list){ 0 }), "not a text file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(every_style_gives_the_same_labels),
		arena_test(other_encodings_become_utf8),
		arena_test(any_name_goes_with_any_separator),
		arena_test(doubtful_lines_are_errors_with_their_number),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
