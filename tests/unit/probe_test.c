#include "lang/probe.h"

#include <inttypes.h>

#include "lang_support.h"

/* kind|alias|file or module|provider|name|offset */
static const char *describe(const char *text, enum bare_word bare, struct arena *arena)
{
	static const char *const kinds[] = { "marker", "user", "kernel" };
	struct probe_spec probe;

	assert_succeeded(probe_parse(text, bare, arena, &probe));
	return arena_printf(arena, "%s%s|%s|%s|%s|%s|%" PRIx64, kinds[probe.kind], probe.is_return ? " return" : "",
			    probe.alias ?: "", probe.file ?: probe.module ?: "", probe.provider ?: "", probe.name ?: "",
			    probe.has_address ? probe.address : probe.offset);
}

static void every_spelling_parses(void **state)
{
	static const char *const cases[][2] = {
		{ "usdt:mysql:update__start", "marker|||mysql|update__start|0" },
		{ "%sdt_app:hit", "marker|||sdt_app|hit|0" },
		{ "app:*", "marker|||app|*|0" },
		{ "usdt:hit", "marker||||hit|0" },
		{ "q=U:libc:libc:setjmp", "marker|q|libc|libc|setjmp|0" },
		{ "usdt:./a=b+c:hit", "marker||./a=b+c||hit|0" },
		{ "usdt:/opt/a:b/x:app:hit", "marker||/opt/a:b/x|app|hit|0" },
		{ "usdt:*:app:hit", "marker|||app|hit|0" },
		{ "uprobe:work", "user||||work|0" },
		{ "ur:libc:malloc", "user return||libc||malloc|0" },
		{ "uprobe:/lib/libstdc++.so.6:work+0x10", "user||/lib/libstdc++.so.6||work|10" },
		{ "uprobe:./a:0x401000", "user||./a|||401000" },
		{ "uprobe:app::work", "user||||app::work|0" },
		{ "eq=uprobe:a:T::operator==(T const&, std::string)",
		  "user|eq|a||T::operator==(T const&, std::string)|0" },
		{ "uprobe:a:T::operator+", "user||a||T::operator+|0" },
		{ "uprobe:a:name[abi:cxx11]()", "user||a||name[abi:cxx11]()|0" },
		{ "u:a:cpp:\"app::work\"", "user||a||app::work|0" },
		{ "uprobe:net/http.(*Server).Serve", "user||||net/http.(*Server).Serve|0" },
		{ "kprobe:vfs_read", "kernel||||vfs_read|0" },
		{ "kretfunc:xfs:xfs_*", "kernel return||xfs||xfs_*|0" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(describe(cases[i][0], BARE_IS_ERROR, *state), cases[i][1]);
}

static void the_caller_says_what_a_bare_word_is(void **state)
{
	assert_string_equal(describe("gc*", BARE_IS_MARKER, *state), "marker||||gc*|0");
	assert_string_equal(describe("operator=", BARE_IS_USER_FUNCTION, *state), "user||||operator=|0");
	assert_string_equal(describe("c=sys_close", BARE_IS_KERNEL_FUNCTION, *state), "kernel|c|||sys_close|0");
	assert_string_equal(describe("a:b", BARE_IS_KERNEL_FUNCTION, *state), "marker|||a|b|0");
	assert_string_equal(describe("a:b", BARE_IS_KERNEL_ONLY, *state), "kernel||a||b|0");
}

static void any_file_goes_with_any_function(void **state)
{
	static const char *const files[] = { "libc", "/a+1/b=c", "./x y", "/a:b/c", "g++" };
	static const char *const names[] = { "f", "a::b<c::d>", "T::operator++", "main.(*T).f", "f(a::b, int)" };

	for (int i = 0; i < 300; i++) {
		const char *file = random_item(files), *name = random_item(names);
		uint64_t offset = random_magnitude();

		assert_string_equal(describe(arena_printf(*state, "n=uprobe:%s:%s+%" PRIu64, file, name, offset),
					     BARE_IS_ERROR, *state),
				    arena_printf(*state, "user|n|%s||%s|%" PRIx64, file, name, offset));
	}
}

static void bad_spellings_say_why(void **state)
{
	static const char *const cases[][2] = {
		{ "work", "what kind" },
		{ "usdt:app:", "lacks a marker's name" },
		{ "usdt:/bin/app", "lacks a marker's name" },
		{ "uprobe:/bin/app", "lacks a function's name" },
		{ "uprobe:f+1z", "bad offset" },
		{ "uprobe:a:0xz", "bad address" },
		{ "uretprobe:f+4", "cannot have an offset" },
		{ "kprobe:f+4", "only at its entry" },
		{ "=app:hit", "lacks a name" },
		{ "app::work", "put uprobe: before it" },
		{ "tracepoint:sched:", "lacks a tracepoint's name" },
		{ "t:sched:sched_switch:x", "does not name a tracepoint" },
	};
	struct probe_spec probe;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_bad_input(probe_parse(cases[i][0], BARE_IS_ERROR, *state, &probe), cases[i][1]);
}

static void names_match_as_perf_and_dtrace_spell_them(void **state)
{
	struct probe_spec probe;

	assert_true(marker_name_matches("query-*", "query__start"));
	assert_true(marker_name_matches("gc__begin", "gc-begin"));
	assert_false(marker_name_matches("query-start", "query_start"));
	assert_succeeded(probe_parse("sdt_test:m", BARE_IS_ERROR, *state, &probe));
	assert_true(probe_matches_provider(&probe, "test") && probe_matches_provider(&probe, "sdt_test"));
	assert_false(probe_matches_provider(&probe, "other"));
}

static void starts_pair_with_ends(void **state)
{
	static const char *const cases[][3] = {
		{ "query__parse__start", "query__parse", "query__parse__done" },
		{ "gc__begin", "gc", "gc__end" },
		{ "function__entry", "function", "function__return" },
		{ "tx_start", "tx", "tx_done" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		string_list ends = { 0 };

		assert_string_equal(marker_end_names(cases[i][0], *state, &ends), cases[i][1]);
		assert_string_equal(ends.items[0], cases[i][2]);
	}
	assert_null(marker_end_names("restart", *state, &(string_list){ 0 }));
}

static void marks_and_phases_parse(void **state)
{
	struct phase_spec phase;
	struct mark_spec mark;

	assert_succeeded(mark_parse("retval@uretprobe:memcpy@GLIBC_2.14", BARE_IS_ERROR, *state, &mark));
	assert_int_equal(mark.value.source, VALUE_RETVAL);
	assert_string_equal(mark.probe.name, "memcpy@GLIBC_2.14");
	assert_succeeded(phase_parse("io=uprobe:f(int, int),app:done", BARE_IS_ERROR, *state, &phase));
	assert_string_equal(phase.name, "io");
	assert_string_equal(phase.start.name, "f(int, int)");
	assert_string_equal(phase.end.name, "done");
	assert_bad_input(mark_parse("app:hit", BARE_IS_ERROR, *state, &mark), "VALUE@PROBE");
	assert_bad_input(phase_parse("io=app:start", BARE_IS_ERROR, *state, &phase), "NAME=START,END");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		arena_test(every_spelling_parses),
		arena_test(the_caller_says_what_a_bare_word_is),
		arena_test(any_file_goes_with_any_function),
		arena_test(bad_spellings_say_why),
		arena_test(names_match_as_perf_and_dtrace_spell_them),
		arena_test(starts_pair_with_ends),
		arena_test(marks_and_phases_parse),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
