#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "arch/arm64/registers.h"
#include "base/text.h"
#include "binary/code/arguments.h"
#include "binary/elf/symbols.h"
#include "binary/go/abi.h"
#include "binary/go/table.h"
#include "elf_support.h"

#define GO_FIXTURES FIXTURES "/go/"

/* The symbols say what the compiler chose, so they check the rules that stand in for them. */
static void stripping_never_changes_a_convention(void **state)
{
	const char *folder = getenv("LEDGER") ?: GO_FIXTURES;
	struct binary *whole = elf_test_open(arena_printf(&elf_test_arena, "%s/cgo-symbols", folder));
	struct binary *stripped = elf_test_open(arena_printf(&elf_test_arena, "%s/cgo", folder));
	size_t counts[GO_ABI_UNKNOWN + 1] = { 0 };

	(void)state;
	vec_each(symbol, binary_symbols(whole)) {
		if (symbol->kind != SYMBOL_FUNCTION || !symbol->size)
			continue;
		enum go_abi abi = go_abi_at(stripped, symbol->address), truth = go_abi_at(whole, symbol->address);

		counts[abi]++;
		if (abi != GO_ABI_UNKNOWN &&
		    (abi != truth || (abi == GO_ABI_STACK) != text_ends_with(symbol->name, ".abi0")))
			fail_msg("%s has convention %d when stripped, and %d when not", symbol->name, abi, truth);
	}
	assert_true(counts[GO_ABI_NONE] && counts[GO_ABI_STACK]);
	assert_true(counts[GO_ABI_REGISTERS] > 4 * counts[GO_ABI_UNKNOWN]);
}

static struct location argument_of(struct binary *file, const char *function, unsigned index)
{
	symbol_list found = { 0 };

	binary_symbols_named(file, function, &elf_test_arena, &found);
	assert_int_equal(found.count, 1);
	return abi_argument(file, found.items->address, index).location;
}

static void arm64_has_more_registers_and_a_slot_for_the_link(void **state)
{
	struct binary *file = elf_test_open(GO_FIXTURES "arm64");

	(void)state;
	assert_int_equal(argument_of(file, "main.many", 10).base, 10);
	assert_int_equal(argument_of(file, "ledger/sums.pair", 1).base, ARM64_SP);
	assert_int_equal(argument_of(file, "ledger/sums.pair", 1).offset, 16);
}

static void a_damaged_table_stays_in_order(void **state)
{
	unsigned seed = 1;
	GElf_Shdr section;

	(void)state;
	assert_non_null(binary_section_named(elf_test_open(GO_FIXTURES "stripped"), ".gopclntab", &section));
	elf_test_shell("cp " GO_FIXTURES "stripped damaged");
	int fd = open(elf_test_path("damaged"), O_RDWR | O_CLOEXEC);

	for (int round = 0; round < 300; round++) {
		/* Every other round hits the header, and is undone. */
		off_t offset = (off_t)(section.sh_offset + rand_r(&seed) % (round % 2 ? 72 : section.sh_size));
		uint8_t old, byte = (uint8_t)rand_r(&seed);
		uint64_t end = 0;

		assert_int_equal(pread(fd, &old, 1, offset) + pwrite(fd, &byte, 1, offset), 2);
		struct binary *file = binary_open(elf_test_path("damaged"));

		vec_each(function, &go_table_of(file)->functions) {
			assert_true(function->address >= end && *function->name);
			assert_ptr_equal(go_function_at(file, function->address), function);
			end = function->address + function->size;
		}
		binary_close(file);
		assert_int_equal(pwrite(fd, round % 2 ? &old : &byte, 1, offset), 1);
	}
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		elf_test(stripping_never_changes_a_convention),
		elf_test(arm64_has_more_registers_and_a_slot_for_the_link),
		elf_test(a_damaged_table_stays_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
