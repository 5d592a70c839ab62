/* Files that their owners rewrite or truncate while they are open. */
#include <string.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/mapped_read.h"
#include "binary/dwarf/function.h"
#include "binary/elf/debug_file.h"
#include "binary/elf/dynamic.h"
#include "binary/elf/markers.h"
#include "binary/elf/symbols.h"
#include "elf_support.h"
#include "symbolize/module.h"
#include "target/targets.h"

static void scribble_on(const char *name)
{
	elf_test_shell("tr -c X X <%s >scribbled; cat scribbled >%s", name, name);
}

static void a_truncated_file_reads_as_zeros_and_says_so(void **state)
{
	(void)state;
	elf_test_shell("cp " ELF_FIXTURES "twins .");
	struct binary *file = elf_test_open(elf_test_path("twins"));
	unsigned failed_before = mapped_reads_failed();
	uint32_t word = 1;

	assert_false(binary_has_changed(file));
	elf_test_shell(": >twins");
	assert_true(binary_read(file, file->header.e_entry, &word, sizeof(word)));
	assert_int_equal(word, 0);
	assert_true(mapped_reads_failed() > failed_before);
	assert_true(binary_has_changed(file));
	assert_null(binary_function_at(file, file->header.e_entry));
}

static void only_a_change_of_content_counts(void **state)
{
	(void)state;
	/* Two builds of one size and one time, as reproducible builds can be. */
	elf_test_shell("cp " ELF_FIXTURES "twins one; cp " ELF_FIXTURES "marked-bfd two; truncate -s 1M one two; "
		       "touch -d @1 one two");
	struct binary *file = elf_test_open(elf_test_path("one"));

	/* ctime comes from a coarse clock. */
	elf_test_shell("t=$(stat -c %%z one); while [ \"$(stat -c %%z one)\" = \"$t\" ]; do chmod 700 one; done; mv "
		       "one moved");
	assert_false(binary_has_changed(file));
	elf_test_shell("cp -p two moved");
	assert_true(binary_has_changed(file));
}

static void names_outlive_the_file(void **state)
{
	(void)state;
	elf_test_shell("cp " ELF_FIXTURES "marked-bfd marked; cp " FIXTURES "/variants/objects-gcc-O0 objects");
	struct binary *marked = elf_test_open(elf_test_path("marked")), *file = elf_test_open(elf_test_path("objects"));
	uint64_t poll = elf_test_nm(file->path, "_ZN6Socket4pollEl");
	const struct marker_site *marker = binary_markers(marked)->items;
	const char *marker_name = arena_strdup(&elf_test_arena, marker->name), *library = binary_needed(file)->items[0];
	const struct symbol *symbol = binary_function_at(file, poll);
	argument_list parameters = { 0 };

	assert_true(function_parameters(file, poll, poll, &elf_test_arena, &parameters));
	scribble_on("marked");
	scribble_on("objects");
	assert_string_equal(marker->name, marker_name);
	assert_string_equal(library, "libstdc++.so.6");
	assert_string_equal(symbol->name, "_ZN6Socket4pollEl");
	assert_string_equal(parameters.items[1].name, "events");
	assert_string_equal(parameters.items[1].type->name, "long int");
	assert_non_null(strstr(binary_interpreter(file), "/ld-"));
}

static const char *name_of_frame(struct modules *binaries, struct module *binary, const struct binary *file,
				 const char *function)
{
	uint64_t offset;

	assert_true(binary_offset_of(file, elf_test_nm(file->path, function), &offset));
	return module_code_at(binaries, binary, offset, true)->function;
}

static void a_rewritten_debug_file_gives_no_names(void **state)
{
	const struct binary *whole = elf_test_open(ELF_FIXTURES "twins");
	struct modules binaries = { 0 };

	(void)state;
	elf_test_shell("cp " ELF_FIXTURES "twins-linked " ELF_FIXTURES "twins.debug .");
	struct binary *file = binary_open(elf_test_path("twins-linked"));
	struct module *binary = module_of_file(&binaries, file->path, file);

	assert_non_null(binary_debug_file(file));
	elf_test_shell("sed 's/main/evil/' twins.debug >other; echo >>other; cat other >twins.debug");
	assert_null(name_of_frame(&binaries, binary, whole, "main"));
	modules_free(&binaries);
}

static void a_search_of_a_file_that_changed_is_refused(void **state)
{
	struct request request = { 0 };
	struct targets targets;
	file_list before = { 0 }, after = { 0 };

	(void)state;
	elf_test_shell("cp " ELF_FIXTURES "twins app");
	assert_int_equal(targets_init(&targets, &request, &elf_test_arena), 0);
	assert_int_equal(targets_named(&targets, elf_test_path("app"), &before), 0);
	elf_test_shell("cp " ELF_FIXTURES "marked-bfd app");
	assert_int_equal(targets_check_unchanged(&targets), -1);
	assert_non_null(strstr(error_text(), "app changed while it was being read"));
	assert_int_equal(targets_named(&targets, elf_test_path("app"), &after), 0);
	assert_true(binary_markers(after.items[0]->elf)->count > 0);
	targets_free(&targets);
}

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

static void a_large_debug_file_is_checked_in_little_memory(void **state)
{
	(void)state;
	/* It has data, holes between data, and a hole at its end. */
	elf_test_shell("cp " ELF_FIXTURES
		       "twins.debug large; truncate -s 100M large; head -c 3000001 /dev/urandom >>large; "
		       "truncate -s 200M large; objcopy --add-gnu-debuglink=large " ELF_FIXTURES "twins-stripped app");
	long before = peak_kib();

	assert_non_null(binary_debug_file(elf_test_open(elf_test_path("app"))));
	assert_true(peak_kib() - before < 20L * 1024);
	elf_test_shell("truncate -s +1 large");
	assert_null(binary_debug_file(elf_test_open(elf_test_path("app"))));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		elf_test(a_truncated_file_reads_as_zeros_and_says_so),
		elf_test(only_a_change_of_content_counts),
		elf_test(names_outlive_the_file),
		elf_test(a_rewritten_debug_file_gives_no_names),
		elf_test(a_search_of_a_file_that_changed_is_refused),
		elf_test(a_large_debug_file_is_checked_in_little_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
