#include "elf_support.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "binary/code/ifunc.h"
#include "binary/elf/functions.h"
#include "binary/elf/language.h"
#include "sys/proc/libraries.h"

static function_match_list find(struct binary *file, const char *pattern)
{
	function_match_list found = { 0 };

	binary_find_functions(file, pattern, &elf_test_arena, &found);
	return found;
}

static void names_give_their_entry_points(void **state)
{
	static const struct {
		const char *pattern, *first_name;
		size_t count, clones;
	} cases[] = {
		{ "shop::price", "shop::price", 2, 0 },
		{ "shop::price(long)", "shop::price", 1, 0 },
		{ "shop::price(char const*,long)", "shop::price", 1, 0 },
		{ "_ZN4shop5priceEl", "shop::price", 1, 0 },
		{ "shop::twice", NULL, 2, 0 },
		{ "shop::twice<int>", "shop::twice<int>", 1, 0 },
		{ "shop::*", NULL, 4, 0 },
		{ "price", NULL, 0, 0 },
		{ "tidy", "tidy", 2, 1 },
		{ "tid*", "tidy", 2, 1 },
		{ "tidy.cold", "tidy.cold", 1, 1 },
		{ "sweep", "sweep", 1, 1 },
		{ "depot::store", "depot::store", 1, 0 },
		{ "depot::fetch", "depot::fetch", 1, 0 },
	};
	struct binary *file = elf_test_open(ELF_FIXTURES "names");

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		function_match_list found = find(file, cases[i].pattern);
		size_t clones = 0;

		vec_each(match, &found) {
			clones += match->role != ROLE_FUNCTION;
			assert_int_equal(match->symbol->address, elf_test_nm(file->path, match->symbol->name));
			if (cases[i].first_name)
				assert_string_equal(match->name, cases[i].first_name);
		}
		if (found.count != cases[i].count || clones != cases[i].clones)
			fail_msg("%s gave %zu, with %zu clones", cases[i].pattern, found.count, clones);
	}
	assert_int_equal(find(elf_test_open(ELF_FIXTURES "twins"), "twin").count, 2);
}

static void a_mistyped_name_gets_the_right_one(void **state)
{
	struct near_matches near = { .wanted = "shop::prise" };

	(void)state;
	binary_offer_functions(elf_test_open(ELF_FIXTURES "names"), &elf_test_arena, &near);
	assert_string_equal(near.names[0], "shop::price");
}

static void languages_are_recognised(void **state)
{
	(void)state;
	assert_int_equal(binary_language(elf_test_open(ELF_FIXTURES "names")), LANGUAGE_CXX);
	assert_int_equal(binary_language(elf_test_open(ELF_FIXTURES "marked-static-pie")), LANGUAGE_C);
}

static void stripped_go_keeps_its_function_names(void **state)
{
	struct binary *file = elf_test_open(ELF_FIXTURES "till-stripped");
	function_match_list found = find(file, "main.(*till).add");

	(void)state;
	assert_int_equal(binary_language(file), LANGUAGE_GO);
	assert_int_equal(found.count, 1);
	assert_int_equal(found.items->symbol->address, elf_test_nm(ELF_FIXTURES "till", "main.(.till).add"));
}

static address_list candidates_of(struct binary *file, const char *name)
{
	function_match_list found = find(file, name);
	address_list functions = { 0 };

	vec_each(match, &found)
		assert_int_equal(binary_ifunc_candidates(file, match->symbol, &elf_test_arena, &functions), 0);
	return functions;
}

static size_t times_in(address_list list, uint64_t wanted)
{
	size_t times = 0;

	vec_each(address, &list)
		times += *address == wanted;
	return times;
}

static void a_resolver_gives_exactly_its_choices(void **state)
{
	static const char *const paths[] = { ELF_FIXTURES "chooser-pie", ELF_FIXTURES "chooser-fixed",
					     ELF_FIXTURES "chooser-i386" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		struct binary *file = elf_test_open(paths[i]);
		address_list functions = candidates_of(file, "travel"), slots = { 0 };

		assert_int_equal(functions.count, 2);
		assert_int_equal(times_in(functions, elf_test_nm(paths[i], "slow")), 1);
		assert_int_equal(times_in(functions, elf_test_nm(paths[i], "fast")), 1);
		got_ifunc_slots(file, elf_test_nm(paths[i], "travel"), &elf_test_arena, &slots);
		assert_int_equal(slots.count, 1);
		vec_each(slot, &slots)
			elf_test_shell("readelf -rW %s | grep -E '^0*%lx .*IRELATIVE'", paths[i], *slot);
	}
}

static void libc_agrees_with_the_loader(void **state)
{
	static const char *const names[] = { "strlen", "memcpy@GLIBC_2.14", "strcmp", "memset" };
	void *library = dlopen("libc.so.6", RTLD_NOW);
	struct link_map *loaded;

	(void)state;
	assert_int_equal(dlinfo(library, RTLD_DI_LINKMAP, &loaded), 0);
	struct binary *file = elf_test_open(loaded->l_name);
	address_list unused = { 0 };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		void *chosen = dlsym(library, arena_strndup(&elf_test_arena, names[i], strcspn(names[i], "@")));

		assert_int_equal(times_in(candidates_of(file, names[i]), (uintptr_t)chosen - loaded->l_addr), 1);
	}
	assert_int_equal(find(file, "memcpy").count, 2);
	assert_int_equal(binary_ifunc_candidates(file, find(file, "time").items->symbol, &elf_test_arena, &unused), -1);
	assert_true(candidates_of(elf_test_open(find_library("c", &arch_i386, &elf_test_arena)), "strlen").count > 1);
	dlclose(library);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		elf_test(names_give_their_entry_points),
		elf_test(a_mistyped_name_gets_the_right_one),
		elf_test(languages_are_recognised),
		elf_test(stripped_go_keeps_its_function_names),
		elf_test(a_resolver_gives_exactly_its_choices),
		elf_test(libc_agrees_with_the_loader),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
