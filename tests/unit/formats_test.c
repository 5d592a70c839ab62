#include "output_support.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"

static const char *capture_event(const char *format, bool is_span)
{
	const struct cell values[] = {
		CUT_TEXT("a\"\n\033"),
		UNREADABLE,
		STYLED(-2, PROBEKIT_ERRNO),
		STYLED(UINT64_MAX, PROBEKIT_HEX),
		{ .kind = CELL_INTEGER, .text = "RED" },
		{ .kind = CELL_REAL, .style = PROBEKIT_FLOAT, .real = 0.1F },
		{ .kind = CELL_REAL, .real = -INFINITY },
		STACK({ "f", "/bin/app", .offset = 4 }, { .file = "/lib/x.so", .offset = 16 }),
	};
	struct output *output = capture_begin(format);

	output_event(output, &(struct event){ .time_ns = 5000017999,
					      .duration_ns = 1500,
					      .is_span = is_span,
					      .probe = "app:hit",
					      .pid = 7,
					      .tid = 8,
					      .cpu = 2,
					      .comm = "a\nb",
					      .value_count = COUNT_OF(values),
					      .names = NAMES("q", "u", "retval", "p", "e", "f", "i", "stack"),
					      .values = values });
	return capture_end(output);
}

static struct table *sample_table(void)
{
	struct table *table = table_new(&(struct table_shape){
		1, NAMES("str(arg0)"), { "size", PROBEKIT_DECIMAL }, { "size", PROBEKIT_DECIMAL } });

	table_expect_probe(table, "idle");
	table_add_hit(table, "io", &TEXT("a b"), &INTEGER(1), &INTEGER(1));
	table_add_hit(table, "io", &TEXT("a b"), &INTEGER(1), &INTEGER(1));
	table_add_hit(table, "io", &TEXT("a b"), &INTEGER(100), &INTEGER(100));
	table_add_hit(table, "io", &UNREADABLE, &UNREADABLE, &UNREADABLE);
	return table;
}

static void an_event_as_text(void **state)
{
	(void)state;
	assert_string_equal(
		capture_event("text", true),
		"a\\x0ab 8 [002] 5.000017: app:hit: duration=1.50us q=\"a\\\"\\n\\x1b\"... u=? retval=-2 (ENOENT) "
		"p=0xffffffffffffffff e=RED f=0.1 i=-inf\n\tf+0x4 (app)\n\tx.so+0x10\n\n");
}

static void an_event_as_json(void **state)
{
	(void)state;
	assert_string_equal(
		capture_event("json", true),
		"{\"type\":\"event\",\"time_ns\":5000017999,\"probe\":\"app:hit\",\"pid\":7,\"tid\":8,\"cpu\":2,"
		"\"comm\":\"a\\nb\",\"values\":{\"q\":\"a\\\"\\n\\u001b\",\"u\":null,\"retval\":-2,"
		"\"p\":18446744073709551615,\"e\":\"RED\",\"f\":0.1,\"i\":\"-Infinity\",\"stack\":[\"f\",\"x.so+0x10\"]"
		"},"
		"\"truncated\":[\"q\"],\"duration_ns\":1500}\n");
}

static void a_chrome_trace_is_one_json_value(void **state)
{
	(void)state;
	const char *text = capture_event("perfetto", true);

	json_object_put(parse_json(text));
	assert_has_text(text, "\"thread_name\",\"pid\":7,\"tid\":8,\"args\":{\"name\":\"a\\nb\"}");
	assert_has_text(text, "\"ts\":5000017.999,\"dur\":1.500");
	assert_has_text(capture_event("perfetto", false), "\"ph\":\"i\"");
	json_object_put(parse_json(capture_end(capture_begin("perfetto"))));
}

static void a_table_as_text(void **state)
{
	(void)state;
	struct table *table = sample_table();
	const char *text = capture_table("text", table);

	assert_has_text(text, "probe  str(arg0)  count  sum(size)\n"
			      "io     \"a b\"          3        102\n"
			      "  size: min 1, p50 1, p90 100, p99 100, max 100\n");
	assert_has_text(text, "  96  ..  103  1  ████████████████████\n");
	assert_has_text(text, "io     ?              1          ?  (1 unreadable)\n");
	assert_has_text(text, "idle   -              0          0\n");
	table_free(table);
}

static void a_wide_histogram_is_regrouped_without_loss(void **state)
{
	(void)state;
	struct table *table = table_new(&(struct table_shape){ .hist = { "v", PROBEKIT_DECIMAL } });

	for (int value = -100; value < 1024; value++)
		table_add_hit(table, "p", NULL, NULL, &INTEGER(value));
	const char *text = capture_table("text", table);

	assert_has_text(text, "  -127  ..   -64   37  ");
	assert_has_text(text, "    -7  ..    -1    7  ");
	assert_has_text(text, "   512  ..  1023  512  ");
	table_free(table);
}

static void a_table_as_json(void **state)
{
	(void)state;
	struct table *table = sample_table();

	table_add(table, &(struct row){ .probe = "io", .is_other = true, .count = 9 });
	const char *text = capture_table("json", table);

	assert_has_text(text,
			"{\"type\":\"row\",\"probe\":\"io\",\"key\":{\"str(arg0)\":\"a b\"},\"count\":3,\"sum\":102,"
			"\"hist\":{\"min\":1,\"max\":100,\"p50\":1,\"p90\":100,\"p99\":100,\"buckets\":["
			"{\"low\":1,\"high\":1,\"count\":2},{\"low\":96,\"high\":103,\"count\":1}]}}\n");
	assert_has_text(text, "\"key\":{\"str(arg0)\":null},\"count\":1,\"sum\":null,");
	assert_has_text(text, "\"probe\":\"idle\",\"key\":{},\"count\":0,");
	assert_has_text(text, "\"key\":{\"str(arg0)\":\"[other]\"},\"count\":9,");
	assert_has_text(text, "\"other\":true}\n");
	table_free(table);
}

static void intervals_totals_and_the_summary_as_json(void **state)
{
	(void)state;
	struct table *table = sample_table();
	struct output *output = capture_begin("json");

	table_keep_top(table, 1);
	output_table(output, table, &(struct period){ .number = 2, .time_ns = 30, .length_ns = 10 });
	output_table(output, table, &(struct period){ .is_total = true });
	output_summary(output, &(struct summary){ .events = 4, .lost = 1, .unfinished = 2, .missed = 3 });
	const char *text = capture_end(output);

	assert_has_text(text, "\"interval\":2,\"interval_end_ns\":30,\"interval_ns\":10}\n{\"type\":\"omitted\","
			      "\"rows\":2,\"count\":1,");
	assert_has_text(text, "{\"type\":\"total\",\"probe\":\"io\"");
	assert_has_text(text,
			"{\"type\":\"summary\",\"schema\":1,\"events\":4,\"lost\":1,\"unfinished\":2,\"missed\":3,");
	table_free(table);
}

static void a_profile_as_text_json_and_folded(void **state)
{
	(void)state;
	struct table *table;
	struct profile profile = sample_profile(&table);
	const char *text = capture_profile("text", &profile);

	assert_has_text(text, "RUN    75.0%  ███████████████       30     300ms    2.00s  100.0%      4\n");
	assert_has_text(text, "RUN     66.7%  scan\n        33.3%  copy_page [kernel]\nPARSE  100.0%  lex\n");
	assert_string_equal(capture_profile("json", &profile),
			    "{\"type\":\"row\",\"probe\":\"cpu-clock\",\"key\":{\"state\":\"RUN\"},\"count\":30,"
			    "\"time_ns\":300000000,\"off_cpu_ns\":2000000000,\"off_cpu_count\":4}\n"
			    "{\"type\":\"row\",\"probe\":\"cpu-clock\",\"key\":{\"state\":\"PARSE\"},\"count\":10,"
			    "\"time_ns\":100000000,\"off_cpu_ns\":0,\"off_cpu_count\":0}\n");
	assert_string_equal(
		capture_profile("folded", &profile),
		"RUN;main;scan 20\nRUN;main;scan;copy_page 10\nPARSE;main;lex 10\nRUN;[off-cpu];main;nap 200\n");
	profile.is_by_stack = true;
	assert_has_text(capture_profile("json", &profile), "\"stack\":[\"scan\",\"main\"]},\"count\":20,");
	table_free(table);
}

static void folded_names_cannot_add_frames_or_lines(void **state)
{
	(void)state;
	struct table *table = table_new(&(struct table_shape){ .key_count = 2, .key_names = NAMES("stack", "comm") });

	table_add_hit(table, "p", CELLS(STACK({ .function = "a;b\n 9" }), TEXT("")), NULL, NULL);
	table_add_hit(table, "q", CELLS(UNREADABLE, TEXT("sh")), NULL, NULL);
	assert_string_equal(capture_table("folded", table), "p;\"\";a\\x3bb\\x0a 9 1\nq;sh;[unreadable] 1\n");
	table_free(table);
}

static void pprof_reads_states_as_labels(void **state)
{
	(void)state;
	struct table *table;
	struct profile profile = sample_profile(&table);

	capture_profile("pprof", &profile);
	table_free(table);
	assert_has_text(capture_through(COMMAND("go", "tool", "pprof", "-tags", "/dev/stdin")), "(75.00%): RUN");
	const char *top =
		capture_through(COMMAND("go", "tool", "pprof", "-top", "-tagfocus=state=PARSE", "/dev/stdin"));

	assert_has_text(top, "100ms 25.00%  lex");
	assert_null(strstr(top, "scan"));
	assert_has_text(capture_through(COMMAND("go", "tool", "pprof", "-top", "-sample_index=off-cpu", "/dev/stdin")),
			"2s   100%  nap");
}

static void metrics_are_cumulative_and_pass_promtool(void **state)
{
	(void)state;
	struct table *table = sample_table();
	struct output *output = capture_begin("prometheus");

	table_add_hit(table, HOSTILE_NAME, &TEXT(HOSTILE_NAME), &INTEGER(-5), &INTEGER(-5));
	output_table(output, table, NULL);
	output_summary(output, &(struct summary){ .lost = 3 });
	table_free(table);
	const char *text = capture_end(output);

	assert_has_text(text, "probekit_hits_total{trace=\"demo\",probe=\"io\",str_arg0=\"a b\"} 3\n");
	assert_has_text(text, "\"a b\",measure=\"size\",le=\"63\"} 2\n");
	assert_has_text(text, "\"a b\",measure=\"size\",le=\"127\"} 3\n");
	assert_has_text(text, "probekit_lost_total{trace=\"demo\"} 3\n");
	assert_has_text(text, "probekit_start_time_seconds{trace=\"demo\"} 1.500000000\n");
	capture_through(COMMAND("promtool", "check", "metrics"));
	struct profile profile = sample_profile(&table);

	assert_has_text(capture_profile("prometheus", &profile), "state=\"RUN\"} 0.300000000\n");
	table_free(table);
	capture_through(COMMAND("promtool", "check", "metrics"));
}

static void metric_labels_stay_distinct(void **state)
{
	(void)state;
	const struct cell keys[] = { UNREADABLE,   TEXT("[unreadable]"), TEXT("[other]"), CUT_TEXT("a"),
				     TEXT("a..."), TEXT("\xff"),	 TEXT("\\xff"),	  TEXT("") };
	struct table *table = table_new(&(struct table_shape){ 4, NAMES("le", "a->b", "a.b", "0x1"),
							       .hist = { "duration", PROBEKIT_NANOSECONDS } });
	struct hashmap series = { 0 };

	table_add(table, &(struct row){ .probe = "p", .is_other = true, .count = 1 });
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		table_add_hit(table, "p", CELLS(keys[i], INTEGER(1), INTEGER(2), INTEGER(3)), NULL, &INTEGER(300));
	const char *text = capture_table("prometheus", table);

	assert_has_text(text, "a_b=\"1\",a_b_2=\"2\",key0x1=\"3\",measure=\"duration\",le=\"0.000000511\"} 1\n");
	for (const char *at = strstr(text, "le_2="); at; at = strstr(at + 1, "le_2="))
		hashmap_slot(&series, at, strcspn(at, ","));
	assert_int_equal(series.count, COUNT_OF(keys) + 1);
	hashmap_free(&series);
	table_free(table);
	capture_through(COMMAND("promtool", "check", "metrics"));
}

static void probes_are_listed(void **state)
{
	(void)state;
	const struct listed_probe probe = {
		.name = "app:hit",
		.spelling = "usdt:app:hit",
		.file = "/bin/app",
		.sites = 2,
		.has_semaphore = true,
		.arguments = &(struct listed_argument){ "size", "int", "-4@%edi", true, false },
		.argument_count = 1,
	};
	struct output *output = capture_begin("json");

	output_listed_probe(output, &probe, false);
	assert_string_equal(
		capture_end(output),
		"{\"type\":\"probe\",\"probe\":\"app:hit\",\"file\":\"/bin/app\",\"sites\":2,"
		"\"semaphore\":true,\"args\":[{\"name\":\"size\",\"type\":\"int\",\"location\":\"-4@%edi\"}]}\n");
	output = capture_begin("text");
	output_listed_probe(output, &probe, true);
	assert_has_text(capture_end(output), "  /bin/app\n    2 sites, with a semaphore\n    size: int at -4@%edi\n");
}

static void a_refusal_names_what_would_work(void **state)
{
	(void)state;
	assert_int_equal(output_check("flame", OUTPUT_PROFILE), 0);
	assert_int_equal(output_check("folded", OUTPUT_SPANS), -1);
	assert_int_equal(error_status(), STATUS_BAD_INPUT);
	assert_has_text(error_text(), "would work: text, json, perfetto");
	assert_int_equal(output_check("pprof", OUTPUT_PROFILE | OUTPUT_INTERVALS), -1);
	assert_int_equal(output_check("xml", OUTPUT_EVENTS), -1);
}

static void losses_and_the_other_row_are_warned_of(void **state)
{
	(void)state;
	struct table *table = sample_table();
	struct output *output = output_open(&(struct output_options){ .path = "/dev/null" });
	int errors = memfd_create("errors", 0), saved = dup(STDERR_FILENO);
	char text[2048] = "";

	table_add(table, &(struct row){ .probe = "io", .is_other = true, .count = 9 });
	dup2(errors, STDERR_FILENO);
	output_table(output, table, NULL);
	output_summary(output, &(struct summary){ .events = 13, .lost = 2 });
	dup2(saved, STDERR_FILENO);
	assert_true(pread(errors, text, sizeof(text) - 1, 0) > 0);
	assert_has_text(text, "13 events, 2 lost, 0 unfinished\n");
	assert_has_text(text, "raise --buffer SIZE");
	assert_has_text(text, "other: 9 (");
	assert_null(strstr(text, "--max-spans"));
	close(errors);
	close(saved);
	output_close(output);
	table_free(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_as_text),
		cmocka_unit_test(an_event_as_json),
		cmocka_unit_test(a_chrome_trace_is_one_json_value),
		cmocka_unit_test(a_table_as_text),
		cmocka_unit_test(a_wide_histogram_is_regrouped_without_loss),
		cmocka_unit_test(a_table_as_json),
		cmocka_unit_test(intervals_totals_and_the_summary_as_json),
		cmocka_unit_test(a_profile_as_text_json_and_folded),
		cmocka_unit_test(folded_names_cannot_add_frames_or_lines),
		cmocka_unit_test(pprof_reads_states_as_labels),
		cmocka_unit_test(metrics_are_cumulative_and_pass_promtool),
		cmocka_unit_test(metric_labels_stay_distinct),
		cmocka_unit_test(probes_are_listed),
		cmocka_unit_test(a_refusal_names_what_would_work),
		cmocka_unit_test(losses_and_the_other_row_are_warned_of),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
