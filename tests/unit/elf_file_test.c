#include "elf_support.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "binary/elf/debug_file.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/symbols.h"
#include "sys/proc/libraries.h"

static void bad_files_are_refused_with_the_cause(void **state)
{
	static const char *const cases[][2] = {
		{ "echo text > bad", "not an ELF file" },
		{ "mkdir bad", "a directory" },
		{ "mkfifo bad", "a pipe" },
		{ "head -c 30 good > bad", "cut short" },
		{ "head -c -10 good > bad", "cut short" },
		{ "cp " ELF_FIXTURES "twins1.o bad", "relocatable" },
		{ "cp good bad && printf '\\025' | dd of=bad bs=1 seek=18 conv=notrunc status=none",
		  "unsupported machine" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		elf_test_shell("rm -rf bad; cp " ELF_FIXTURES "twins good; %s", cases[i][0]);
		assert_null(binary_open(elf_test_path("bad")));
		assert_int_equal(error_status(), STATUS_BAD_INPUT);
		assert_non_null(strstr(error_text(), cases[i][1]));
	}
}

static void programs_are_told_from_libraries(void **state)
{
	(void)state;
	assert_true(binary_is_library(elf_test_open(find_library("c", &arch_x86_64, &elf_test_arena))));
	assert_true(binary_is_library(elf_test_open(ELF_FIXTURES "marked-library")));
	assert_false(binary_is_library(elf_test_open(ELF_FIXTURES "marked-lld")));
	assert_false(binary_is_library(elf_test_open(ELF_FIXTURES "marked-static-pie")));
}

static void a_file_without_section_headers_keeps_its_dynamic_data(void **state)
{
	const char *original = ELF_FIXTURES "marked-library";

	(void)state;
	elf_test_shell("cp %s bare; for at in 40 60; do head -c 4 /dev/zero | dd of=bare bs=1 seek=$at conv=notrunc "
		       "status=none; done",
		       original);
	struct binary *file = elf_test_open(elf_test_path("bare"));

	assert_string_equal(binary_function_at(file, elf_test_nm(original, "main") + 1)->name, "main");
	assert_int_equal(binary_init_address(file), elf_test_nm(original, "_init"));
	assert_true(binary_imports(file, "__tls_get_addr"));
	assert_int_equal(file->build_id_size, 20);
}

static void a_debug_file_must_be_of_the_same_build(void **state)
{
	(void)state;
	elf_test_shell("mkdir .debug; cp " ELF_FIXTURES "twins-linked .; cp " ELF_FIXTURES "twins.debug .debug");
	assert_non_null(binary_debug_file(elf_test_open(elf_test_path("twins-linked"))));
	elf_test_shell("echo >> .debug/twins.debug");
	assert_null(binary_debug_file(elf_test_open(elf_test_path("twins-linked"))));
}

static void a_debug_file_is_found_by_build_id_under_the_root(void **state)
{
	(void)state;
	elf_test_shell("id=$(readelf -n " ELF_FIXTURES
		       "names | sed -n 's|.*Build ID: \\(..\\)|usr/lib/debug/.build-id/\\1/|p'); "
		       "mkdir -p $(dirname $id); objcopy --only-keep-debug " ELF_FIXTURES
		       "names $id.debug; strip " ELF_FIXTURES "names -o bare");
	struct binary *file = elf_test_open(elf_test_path("bare"));

	file->root = elf_test_path("");
	assert_string_equal(binary_function_at(file, elf_test_nm(ELF_FIXTURES "names", "tidy"))->name, "tidy");
}

static void libraries_come_in_the_loaders_order(void **state)
{
	string_list paths = { 0 };
	const char *all = "";

	(void)state;
	list_libraries(elf_test_open(ELF_FIXTURES "needy"), &elf_test_arena, &paths);
	assert_true(paths.count > 3);
	assert_string_equal(paths.items[--paths.count], "/lib64/ld-linux-x86-64.so.2");
	vec_each(path, &paths)
		all = arena_printf(&elf_test_arena, "%s %s", all, *path);
	assert_string_equal(elf_test_shell("realpath %s", all),
			    elf_test_shell("realpath $(ldd " ELF_FIXTURES "needy | awk '/=>/ { print $3 }')"));
}

static void short_names_and_scripts_lead_to_files(void **state)
{
	(void)state;
	assert_ptr_equal(elf_test_open(find_library("libc", &arch_i386, &elf_test_arena))->arch, &arch_i386);
	assert_null(find_library("libc.so.99", &arch_x86_64, &elf_test_arena));
	assert_true(library_name_matches("c", "libc-2.31.so"));
	assert_false(library_name_matches("libc", "libcap.so.2"));
	elf_test_shell("echo '#!/usr/bin/env -S sed -f' > inner; echo \"#! $PWD/inner x\" > outer; echo "
		       "\"#!$PWD/loop\" > loop");
	assert_string_equal(find_command(elf_test_path("outer"), &elf_test_arena), elf_test_shell("command -v sed"));
	assert_null(find_command(elf_test_path("loop"), &elf_test_arena));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		elf_test(bad_files_are_refused_with_the_cause),
		elf_test(programs_are_told_from_libraries),
		elf_test(a_file_without_section_headers_keeps_its_dynamic_data),
		elf_test(a_debug_file_must_be_of_the_same_build),
		elf_test(a_debug_file_is_found_by_build_id_under_the_root),
		elf_test(libraries_come_in_the_loaders_order),
		elf_test(short_names_and_scripts_lead_to_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
