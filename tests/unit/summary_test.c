/* What the closing summary says beyond its counts of lost events. */
#include "output_support.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "output/losses.h"

static const char *summary_as(const char *format, struct summary summary)
{
	struct output *output = capture_begin(format);

	output_summary(output, &summary);
	return capture_end(output);
}

static const char *notes_of(struct summary summary)
{
	static char text[1024];
	int saved = dup(STDERR_FILENO), errors = memfd_create("errors", 0);

	dup2(errors, STDERR_FILENO);
	warn_of_losses(&summary);
	dup2(saved, STDERR_FILENO);
	memset(text, 0, sizeof(text));
	assert_true(pread(errors, text, sizeof(text) - 1, 0) >= 0);
	close(errors);
	close(saved);
	return text;
}

static void unmatched_ends_are_a_note_and_not_a_warning(void **state)
{
	const struct summary summary = { .unmatched = 7 };

	(void)state;
	assert_has_text(summary_as("json", summary), "\"unmatched\":7,");
	assert_has_text(summary_as("prometheus", summary), "probekit_unmatched_total{trace=\"demo\"} 7\n");
	assert_has_text(notes_of(summary), "7 unmatched: ");
	assert_null(strstr(notes_of(summary), "warning"));
	assert_string_equal(notes_of((struct summary){ 0 }), "");
}

static void a_counter_that_was_not_kept_is_not_zero(void **state)
{
	const struct summary summary = { .is_old_pin = true };

	(void)state;
	assert_has_text(summary_as("json", summary), "\"unmatched\":null,");
	assert_null(strstr(summary_as("prometheus", summary), "unmatched"));
}

static void what_top_left_out_has_its_time_off_the_cpu(void **state)
{
	struct table *table;
	struct profile profile = sample_profile(&table);

	(void)state;
	profile.top = 1;
	assert_has_text(capture_profile("json", &profile), "{\"type\":\"omitted\",\"rows\":1,\"count\":10,\"time_ns\":"
							   "100000000,\"off_cpu_ns\":0,\"off_cpu_count\":0}");
	table_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unmatched_ends_are_a_note_and_not_a_warning),
		cmocka_unit_test(a_counter_that_was_not_kept_is_not_zero),
		cmocka_unit_test(what_top_left_out_has_its_time_off_the_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
