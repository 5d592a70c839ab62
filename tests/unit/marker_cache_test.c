#include "elf_support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "sys/cache/marker_cache.h"

#define CACHE "cache/probekit/markers"

static int scan(const char *name)
{
	string_list paths = { 0 };
	struct scan_totals totals;

	vec_push(&elf_test_arena, &paths, elf_test_path(name));
	return marker_cache_scan(&paths, &totals);
}

static long count(const char *provider, const char *name)
{
	cached_marker_list found = { 0 };

	return marker_cache_find(provider, name, &elf_test_arena, &found) ? -1 : (long)found.count;
}

static int start(void **state)
{
	(void)state;
	elf_test_shell("mkdir -p bin/deep; cp " ELF_FIXTURES
		       "twins 'bin/deep/a %%41\n\377'; echo text > bin/notes; mkfifo bin/pipe");
	return setenv("XDG_CACHE_HOME", elf_test_path("cache"), 1) || count("*", "*") || scan("bin");
}

static void files_are_followed_as_they_change(void **state)
{
	(void)state;
	assert_int_equal(scan("bin/notes"), -1);
	assert_int_equal(scan("bin"), 0);
	assert_int_equal(count("twin", "in_*"), 2);
	elf_test_shell("cp " ELF_FIXTURES "marked-bfd bin/deep/a*");
	assert_int_equal(count("twin", "*"), 0);
	assert_int_equal(count("shop", "member"), 1);
	elf_test_shell("rm -r bin");
	assert_int_equal(count("*", "*"), 0);
}

static void a_damaged_cache_is_rebuilt(void **state)
{
	(void)state;
	elf_test_shell("cp " CACHE " before; sed -i s/in_static/in_stXtic/ " CACHE);
	assert_int_equal(count("twin", "in_static"), 1);
	elf_test_shell("cmp before " CACHE " && head -c 999 " ELF_FIXTURES "twins > " CACHE);
	assert_int_equal(count("*", "*"), 0);
}

static void a_newer_cache_is_left_alone(void **state)
{
	(void)state;
	elf_test_shell("echo probekit-markers 7 > " CACHE);
	assert_int_equal(scan("bin"), -1);
	assert_non_null(strstr(error_text(), "version 7"));
	assert_string_equal(elf_test_shell("cat " CACHE), "probekit-markers 7");
}

static void only_root_refuses_a_cache_that_others_can_write(void **state)
{
	(void)state;
	elf_test_shell("chmod o+w " CACHE);
	assert_int_equal(count("twin", "*"), geteuid() ? 2 : -1);
	elf_test_shell("chmod o-w " CACHE "; chmod g+w cache/probekit");
	assert_int_equal(count("twin", "*"), geteuid() ? 2 : -1);
}

static void concurrent_scans_lose_nothing(void **state)
{
	int status;

	(void)state;
	elf_test_shell("for n in $(seq 8); do cp " ELF_FIXTURES "marked-bfd $n; done");
	for (int n = 1; n <= 8; n++)
		if (fork() == 0)
			_exit(scan(arena_printf(&elf_test_arena, "%d", n)));
	while (wait(&status) > 0)
		assert_int_equal(status, 0);
	assert_int_equal(count("shop", "member"), 8);
}

#define cache_test(function) cmocka_unit_test_setup_teardown(function, start, elf_test_end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cache_test(files_are_followed_as_they_change),
		cache_test(a_damaged_cache_is_rebuilt),
		cache_test(a_newer_cache_is_left_alone),
		cache_test(only_root_refuses_a_cache_that_others_can_write),
		cache_test(concurrent_scans_lose_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
