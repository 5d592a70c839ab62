/* The flame graph's page, in headless Chromium, with tests/unit/page_driver.js as its user. */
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
	const char *seen = capture_through(COMMAND("tests/unit/page-in-browser", "tests/unit/page_driver.js"));

	if (!*seen)
		skip();
	assert_string_equal(seen, "start: 500 ms, 50 samples | 2 s, 4 waits\n"
				  "root is on the screen: true\n"
				  "states: 4, images: 0, hostile frames: 2\n"
				  "width of RUN: 60%\n"
				  "legend: userkernelnot codestate\n"
				  "ranked: RUN 92.0% 300 ms 2 s\n"
				  "function: scan 200 ms · 40.0% 300 ms · 60.0%\n"
				  "focus: scan300 ms, 30 samples 60.0% of all, 40.0% in itself\n"
				  "zoom: 300 ms, 30 samples · 60.0% of all | 2 s, 4 waits\n"
				  "width of copy_page: 33%\n"
				  "still focused: scan\n"
				  "back: 500 ms, 50 samples | 2 s, 4 waits\n"
				  "search: 500 ms, 50 samples · 60.0% matched | 2 s, 4 waits · 0.0% matched\n"
				  "dimmed: 1 rgb(31, 36, 48)\n"
				  "state: 100 ms, 10 samples | no waits, PARSE, #state=PARSE\n"
				  "all: 500 ms, 50 samples | 2 s, 4 waits, Every state\n"
				  "hidden: 200 ms, 20 samples | no waits, #hide=RUN\n");
}

static void a_link_gives_the_view_whose_shares_are_of_its_state(void **state)
{
	(void)state;
	struct table *table;
	struct profile profile = sample_profile(&table);

	capture_profile("flame", &profile);
	table_free(table);
	const char *seen = capture_through(
		COMMAND("tests/unit/page-in-browser", "tests/unit/page_link.js", "#state=RUN&search=copy&zoom=9.x"));

	if (!*seen)
		skip();
	assert_string_equal(seen, "300 ms, 30 samples · 33.3% matched | 2 s, 4 waits · 0.0% matched, RUN, copy\n"
				  "copy_page (kernel)100 ms, 10 samples 33.3% of RUN, 33.3% in itself\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_page_zooms_searches_and_keeps_names_as_text),
		cmocka_unit_test(a_link_gives_the_view_whose_shares_are_of_its_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
