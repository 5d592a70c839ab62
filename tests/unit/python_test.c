#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/python/interpreter.h"

#define MAX_TABLE_SIZE 65536
#define FORM_NO_COLUMNS 13
#define FORM_NO_LINE 15

struct line_table {
	uint32_t first_line;
	size_t size;
	uint8_t bytes[MAX_TABLE_SIZE];
};

static uint32_t line_at(const struct line_table *table, uint32_t instruction)
{
	struct pk_python_line_reader reader = { .wanted = instruction, .line = table->first_line };

	for (size_t at = 0; at < table->size && pk_python_take_line_byte(&reader, table->bytes[at]);)
		at++;
	return pk_python_line(&reader);
}

static void every_line_is_the_one_that_python_gives(void **state)
{
	(void)state;
	static struct line_table table;
	FILE *dump = fopen(FIXTURES "/frames/line-tables", "re");
	size_t room = 0, checked = 0;
	char *text = NULL;

	assert_non_null(dump);
	while (getline(&text, &room, dump) > 0) {
		char *rest = text;
		uint32_t instruction = 0;

		table.first_line = (uint32_t)strtoul(strsep(&rest, " "), NULL, 10);
		table.size = 0;
		for (const char *hex = strsep(&rest, " "); *hex; hex += 2)
			table.bytes[table.size++] = (uint8_t)strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
		for (; rest; checked++)
			assert_int_equal(line_at(&table, instruction++), strtoul(strsep(&rest, " "), NULL, 10));
		assert_int_equal(line_at(&table, instruction), 0);
	}
	assert_true(checked > 10000);
	free(text);
	fclose(dump);
}

static void put_entry(struct line_table *table, unsigned instructions, bool has_line, long change)
{
	unsigned long number = (unsigned long)labs(change) << 1 | (change < 0);

	table->bytes[table->size++] = 0x80 | (has_line ? FORM_NO_COLUMNS : FORM_NO_LINE) << 3 | (instructions - 1);
	for (bool has_more = has_line; has_more; number >>= 6) {
		has_more = number >= 64;
		table->bytes[table->size++] = (number & 63) | has_more << 6;
	}
}

/* As BPF reads only so much of a large one. */
static void a_table_that_ends_early_gives_the_right_line_or_none(void **state)
{
	(void)state;
	static struct line_table table = { .first_line = 1 };
	uint32_t lines[8 * 200], count = 0;

	srandom(1);
	for (long entry = 0, line = table.first_line; entry < 200; entry++) {
		unsigned instructions = 1 + random() % 8;
		long next = 1 + random() % (2L << random() % 24);
		bool has_line = random() % 8;

		put_entry(&table, instructions, has_line, next - line);
		line = has_line ? next : line;
		while (instructions--)
			lines[count++] = has_line ? (uint32_t)line : 0;
	}
	for (uint32_t instruction = 0; instruction < count; instruction++)
		assert_int_equal(line_at(&table, instruction), lines[instruction]);
	while (table.size--)
		for (uint32_t instruction = 0; instruction < count; instruction++)
			assert_true(line_at(&table, instruction) == lines[instruction] ||
				    !line_at(&table, instruction));
}

static void strings_of_each_width_become_utf8(void **state)
{
	(void)state;
	const uint16_t escaped[] = { 0x6ce8, 0xdcff, 0 };
	const uint32_t wide[] = { 0x1f40d, 0xe9 };
	struct arena arena = { 0 };

	assert_string_equal(python_text(&(struct pk_python_text){ 4, 1, 0 }, (const uint8_t *)"caf\xe9", &arena),
			    "café");
	assert_string_equal(python_text(&(struct pk_python_text){ 6, 2, 0 }, (const uint8_t *)escaped, &arena),
			    "注\xff?");
	assert_string_equal(python_text(&(struct pk_python_text){ 8, 4, 1 }, (const uint8_t *)wide, &arena), "...🐍é");
	arena_free(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_line_is_the_one_that_python_gives),
		cmocka_unit_test(a_table_that_ends_early_gives_the_right_line_or_none),
		cmocka_unit_test(strings_of_each_width_become_utf8),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
