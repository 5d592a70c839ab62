/* The flame graph's page, in headless Chromium, with tests/unit/flame_driver.js as its user. */
#include "output_support.h"

#include <string.h>

static void the_page_zooms_searches_and_keeps_names_as_text(void **state)
{
	(void)state;
	struct table *table;
	struct profile profile = sample_profile(&table);

	table_add(table,
		  &(struct row){ "cpu-clock", .keys = CELLS(TEXT(HOSTILE_NAME), STACK({ .function = HOSTILE_NAME })),
				 .count = 10, .sum = 100000000 });
	const char *page = capture_profile("flame", &profile);

	table_free(table);
	assert_null(strstr(page, "<img"));
	const char *seen = capture_through(COMMAND("tests/unit/flame-in-browser"));

	if (!*seen)
		skip();
	assert_string_equal(seen, "start: 500 ms, 50 samples | 2 s, 4 waits\n"
				  "states: 4, images: 0, hostile frames: 2\n"
				  "width of RUN: 60%\n"
				  "tooltip: scan300 ms, 30 samples 60.0% of all, 40.0% in itself\n"
				  "zoom: 300 ms, 30 samples · 60.0% of all | 2 s, 4 waits\n"
				  "width of copy_page: 33%\n"
				  "escape: 500 ms, 50 samples | 2 s, 4 waits\n"
				  "search: 500 ms, 50 samples · 60.0% matched | 2 s, 4 waits · 0.0% matched\n"
				  "state: 100 ms, 10 samples · 20.0% of all | no waits\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_page_zooms_searches_and_keeps_names_as_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
