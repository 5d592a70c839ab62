/* What the tests of the parsers and of the kernel's catalogue share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/memory.h"

/* Each test's state is an arena. */
#define arena_test(test) cmocka_unit_test_setup_teardown(test, make_test_arena, free_test_arena)

static inline int make_test_arena(void **state)
{
	*state = xcalloc(1, sizeof(struct arena));
	srandom(1);
	return 0;
}

static inline int free_test_arena(void **state)
{
	arena_free(*state);
	free(*state);
	return 0;
}

static inline void assert_succeeded(int result)
{
	if (result != 0)
		fail_msg("%s", error_text());
}

static inline void assert_bad_input(int result, const char *message)
{
	if (result == 0)
		fail_msg("no error, but wanted \"%s\"", message);
	if (!strstr(error_text(), message))
		fail_msg("wanted \"%s\" in: %s", message, error_text());
	assert_int_equal(error_status(), STATUS_BAD_INPUT);
}

static inline uint64_t random_magnitude(void)
{
	uint64_t bits = (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ (uint64_t)random();

	return bits >> random() % 64;
}

#define random_item(array) ((array)[random() % COUNT_OF(array)])
