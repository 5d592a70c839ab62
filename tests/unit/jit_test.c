#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "symbolize/jit.h"

#define LONG_LINE "40 10 a name that is longer than the ending by which a file that has only grown is known\n"

static void the_last_line_that_covers_an_address_wins(void **state)
{
	(void)state;
	static int owners[1 << 16];
	struct jit_symbols symbols = { 0 };
	char line[64];

	srandom(1);
	for (int number = 1; number <= 5000; number++) {
		long start = random() % 60000, size = random() % 100, address = random() % 60000;
		size_t length = snprintf(line, sizeof(line), number % 2 ? "%lx %lx %d\n" : "0x%016lx 0x%lx %d\n", start,
					 size, number);
		assert_int_equal(jit_symbols_parse(&symbols, line, length), length);
		for (long i = 0; i < size; i++)
			owners[start + i] = number;
		const struct jit_symbol *symbol = jit_symbols_find(&symbols, address);
		assert_int_equal(symbol ? strtol(symbol->name, NULL, 10) : 0, owners[address]);
	}
	arena_free(&symbols.arena);
}

static void write_map(const char *path, const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

static const char *name_at(struct jit_map *map, uint64_t address)
{
	jit_map_refresh(map);
	const struct jit_symbol *symbol = jit_map_find(map, address);
	return symbol ? symbol->name : "";
}

static void follows_a_file_that_grows_and_is_rewritten(void **state)
{
	(void)state;
	char *path = xasprintf("/tmp/perf-%d.map", getpid());
	struct jit_map *map = jit_map_new(getpid(), 0, 0);
	struct jit_map *later = jit_map_new(getpid(), 0, monotonic_ns() + 60 * NS_PER_SECOND);

	write_map(path, "w", "junk\n10 10 one\n20 10 tw");
	assert_string_equal(name_at(map, 0x1f), "one");
	assert_string_equal(name_at(later, 0x1f), "");
	assert_string_equal(name_at(map, 0x20), "");
	write_map(path, "a", "o\n");
	assert_string_equal(name_at(map, 0x20), "two");
	write_map(path, "w", "10 10 a longer name than was here before\n");
	assert_string_equal(name_at(map, 0x10), "a longer name than was here before");
	assert_string_equal(name_at(map, 0x20), "");
	/* Written afresh, with all but the first name as it was; then with a line more. */
	write_map(path, "w", "10 10 old\n" LONG_LINE);
	assert_string_equal(name_at(map, 0x10), "old");
	write_map(path, "w", "10 10 new\n" LONG_LINE "50 10 more\n");
	assert_string_equal(name_at(map, 0x10), "new");
	write_map(path, "a", "30 10 another user's\n");
	if (chown(path, geteuid() + 1, -1) == 0)
		assert_string_equal(name_at(map, 0x30), "");
	unlink(path);
	free(path);
	jit_map_free(map);
	jit_map_free(later);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_last_line_that_covers_an_address_wins),
		cmocka_unit_test(follows_a_file_that_grows_and_is_rewritten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
