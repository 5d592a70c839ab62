/* The tables that BPF unwinds by. tests/cli/unwind-kernel.bats has BPF use them. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <cmocka.h>

#include "binary/unwind/cfi_rows.h"
#include "binary/unwind/inferred_rows.h"
#include "binary/unwind/table.h"
#include "sys/proc/libraries.h"

#define STACKS FIXTURES "/stacks/"
#define DAMAGED_COPIES 60
#define DAMAGED_BYTES 12

struct tally {
	uint64_t right, unknown, wrong; /* bytes of code */
};

static bool is_plain(const struct pk_unwind_rule *rule)
{
	return rule->kind == PK_RULE_ORDINARY && !rule->flags && rule->return_address.place == PK_SAVED_AT_CFA;
}

/* A frame can be found both from the stack pointer and from the frame pointer, and such rules are not compared. */
static void compare_at(const struct pk_unwind_rule *told, const struct pk_unwind_rule *inferred, struct tally *tally)
{
	if (!inferred || !is_plain(told) || (is_plain(inferred) && inferred->base != told->base))
		return;
	if (inferred->kind == PK_RULE_UNKNOWN)
		tally->unknown++;
	else if (is_plain(inferred) && inferred->cfa_offset == told->cfa_offset)
		tally->right++;
	else
		tally->wrong++;
}

/* Works out the rules from the instructions alone, and holds them against what the compiler wrote. */
static struct tally compare_with_cfi(const char *path)
{
	struct binary *file = binary_open(path);
	struct unwind_rows told = { 0 }, inferred = { 0 };
	struct tally tally = { 0 };

	assert_non_null(file);
	cfi_rows_from_eh_frame(file, &told);
	range_list all_code = unwind_rows_gaps(&inferred, file);

	inferred_rows_add(file, &all_code, &inferred);
	unwind_rows_sort(&inferred);
	vec_each(row, &told)
		for (uint64_t address = row->start; address < row->start + row->size; address++)
			compare_at(&told.rules.items[row->rule], unwind_rows_find(&inferred, address), &tally);
	print_message("%s: %lu bytes right, %lu unknown, %lu wrong\n", path, tally.right, tally.unknown, tally.wrong);
	unwind_rows_free(&told);
	unwind_rows_free(&inferred);
	binary_close(file);
	return tally;
}

/* The libraries are the system's own, and less can be inferred from the code of Debian 13's. */
#define RIGHT_FOR_EACH_UNKNOWN (__GLIBC_PREREQ(2, 37) ? 10 : 50)

static void inferred_rules_agree_with_the_compilers(void **state)
{
	static const char *const libraries[] = { "libz.so.1", "libelf.so.1", "libbpf.so.1" };
	struct arena arena = { 0 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(libraries); i++) {
		struct tally tally = compare_with_cfi(find_library(libraries[i], arch_native(), &arena));

		assert_true(tally.right > 50000);
		assert_true(tally.unknown * RIGHT_FOR_EACH_UNKNOWN < tally.right);
		assert_true(tally.wrong * 1000 < tally.right);
	}
	arena_free(&arena);
}

static void assert_well_formed(const struct unwind_rows *rows)
{
	vec_each(row, rows) {
		assert_true(row->size > 0 && row->rule < rows->rules.count);
		assert_true(row == rows->items || row[-1].start <= row->start);
	}
	vec_each(rule, &rows->rules)
		assert_true(rule->kind < PK_RULE_ORDINARY || rule->return_address.place > PK_SAVED_LOST);
}

static struct binary *damaged_copy(const struct binary *original, const char *section, unsigned *seed)
{
	int fd = memfd_create("damaged", MFD_CLOEXEC);
	GElf_Shdr header;

	assert_non_null(binary_section_named(original, section, &header));
	assert_int_equal(sendfile(fd, original->fd, &(off_t){ 0 }, original->version.size), original->version.size);
	for (int i = 0; i < DAMAGED_BYTES; i++) {
		uint8_t byte = rand_r(seed);

		assert_int_equal(pwrite(fd, &byte, 1, header.sh_offset + rand_r(seed) % header.sh_size), 1);
	}
	return binary_adopt(fd, "damaged", "");
}

static void a_damaged_file_gives_a_well_formed_table(void **state)
{
	static const char *const sections[] = { ".eh_frame", ".eh_frame_hdr", ".text" };
	struct binary *original = binary_open(STACKS "corners-plain");
	unsigned seed = 1;

	(void)state;
	for (int i = 0; i < DAMAGED_COPIES; i++) {
		struct binary *file = damaged_copy(original, sections[i % COUNT_OF(sections)], &seed);
		struct unwind_rows rows = { 0 };

		unwind_table_read(file, &rows);
		assert_true(rows.count > 0);
		assert_well_formed(&rows);
		unwind_rows_free(&rows);
		binary_close(file);
	}
	binary_close(original);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(inferred_rules_agree_with_the_compilers),
		cmocka_unit_test(a_damaged_file_gives_a_well_formed_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
