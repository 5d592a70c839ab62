#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "arch/x86/registers.h"
#include "base/error.h"
#include "base/hashmap.h"
#include "binary/code/body.h"
#include "binary/code/entry.h"
#include "binary/code/exits.h"
#include "binary/code/frame.h"
#include "binary/code/ranges.h"
#include "tracee.h"

#define LIBC "/lib/x86_64-linux-gnu/libc.so.6"

static struct exits exits_of(struct binary *file, uint64_t entry)
{
	struct exits exits;

	code_find_exits(file, entry, &file->arena, &exits);
	return exits;
}

static void exits_are_classified(void **state)
{
	static const char *const builds[] = { "flow-gcc", "flow-gcc-nopie", "flow-gcc-32", "flow-clang",
					      "flow-clang-arm64-so" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct binary *file = dwarf_fixture(builds[i]);
		struct exits leaf = exits_of(file, entry_named(file, "leaf")),
			     tail = exits_of(file, entry_named(file, "tail"));
		struct exits split = exits_of(file, entry_named(file, "split")),
			     choose = exits_of(file, entry_named(file, "choose"));

		assert_true(leaf.is_complete && leaf.returns.count == 1 && leaf.is_leaf == (file->arch != &arch_i386));
		assert_true(tail.is_complete && tail.has_shared_returns && !tail.is_leaf);
		assert_int_equal(tail.returns.items[0], leaf.returns.items[0]);
		assert_true(split.is_complete && !split.has_shared_returns && !split.is_leaf);
		assert_true(choose.is_complete && !choose.has_shared_returns);
		assert_false(exits_of(file, entry_named(file, "indirect_tail")).is_complete);
		if (file->arch != &arch_i386)
			assert_non_null(strstr(exits_of(file, entry_named(file, "imported_tail")).reason, "PLT"));
		binary_close(file);
	}
}

static uint64_t slot_value(const struct tracee *tracee, struct frame_slot slot)
{
	assert_int_not_equal(slot.place, FRAME_UNKNOWN);
	if (slot.place == FRAME_IN_REGISTER)
		return tracee->registers[X86_BP];
	return tracee_word(tracee, tracee->registers[slot.place == FRAME_AT_SP ? X86_SP : X86_BP] + slot.offset);
}

/* Steps through one call: its caller is found at every instruction of its own, and it ends at a listed return. */
static void follow_call(struct tracee *tracee, uint64_t entry)
{
	struct exits exits = exits_of(tracee->file, entry);
	struct body body;
	uint64_t last = 0;
	unsigned matches = 0;

	assert_true(body_at(tracee->file, entry, &tracee->file->arena, &body));
	tracee_run_to(tracee, entry);
	uint64_t caller = tracee_word(tracee, tracee->registers[X86_SP]), caller_frame = tracee->registers[X86_BP];

	for (; tracee->registers[X86_IP] != caller; tracee_step(tracee)) {
		last = tracee_address(tracee);
		if (!body_holds(&body, last))
			continue;
		struct frame_layout layout = code_frame_at(tracee->file, last);

		assert_int_equal(code_check_instruction_start(tracee->file, last), 0);
		assert_int_equal(slot_value(tracee, layout.return_address), caller);
		assert_int_equal(slot_value(tracee, layout.caller_frame_pointer), caller_frame);
	}
	vec_each(address, &exits.returns)
		matches += *address == last;
	assert_true(exits.is_complete && matches == 1);
}

static void real_calls_end_at_listed_returns(void **state)
{
	static const char *const builds[] = { "flow-gcc", "flow-gcc-fp", "flow-gcc-32", "flow-clang", "flow-stripped" };
	static const char *const functions[] = { "split", "choose", "tail" };
	struct tracee tracee;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct binary *named = dwarf_fixture(strstr(builds[i], "stripped") ? "flow-gcc" : builds[i]);

		tracee_start(&tracee, builds[i], NULL);
		for (size_t n = 0; n < COUNT_OF(functions); n++)
			follow_call(&tracee, entry_named(named, functions[n]));
		tracee_end(&tracee);
		binary_close(named);
	}
}

static void doubtful_addresses_are_refused(void **state)
{
	struct binary *file = dwarf_fixture("flow-gcc");
	uint64_t moves = entry_named(file, "moves"), holds_data = entry_named(file, "holds_data");

	(void)state;
	assert_int_equal(code_check_instruction_start(file, moves + 5), -1);
	assert_non_null(strstr(error_text(), "+4 "));
	assert_non_null(strstr(error_text(), "+7 "));
	assert_int_equal(code_check_instruction_start(file, holds_data + 7), 0);
	assert_int_equal(code_check_instruction_start(file, holds_data + 8), -1);
	assert_int_equal(code_check_instruction_start(file, 1), -1);
	assert_int_equal(exits_of(file, holds_data).returns.count, 0);
	binary_close(file);
}

static uint64_t distance_moved(struct binary *file, const char *function, uint64_t needed)
{
	return code_cheaper_entry(file, entry_named(file, function), needed).address - entry_named(file, function);
}

static void entries_move_only_where_nothing_changes(void **state)
{
	struct binary *file = dwarf_fixture("flow-gcc");

	(void)state;
	assert_int_equal(distance_moved(file, "moves", 1 << X86_DI | 1 << X86_SP), 11);
	assert_int_equal(code_cheaper_entry(file, entry_named(file, "moves"), 0).stack_growth, 24);
	assert_int_equal(distance_moved(file, "moves", 1 << X86_AX), 0);
	assert_int_equal(distance_moved(file, "clobbers", 1 << X86_SI), 5);
	assert_int_equal(distance_moved(file, "clobbers", 1 << X86_DI), 0);
	assert_true(code_cheaper_entry(file, entry_named(file, "clobbers"), 0).frame_pointer_changed);
	assert_int_equal(distance_moved(file, "loads", 0), 0);
	assert_int_equal(distance_moved(file, "stores", 0), 0);
	assert_int_equal(distance_moved(file, "loops", 0), 0);
	assert_false(code_cheaper_entry(file, entry_named(file, "loops"), 0).entry_is_loop_target);
	assert_true(code_cheaper_entry(file, entry_named(file, "restarts"), 0).entry_is_loop_target);
	binary_close(file);
}

/* Maps each instruction's address to "ret" or to "other", and collects the targets of jumps. */
static void disassemble(const char *path, struct hashmap *instructions, struct hashmap *targets)
{
	char *command = xasprintf("objdump -d -j .text --no-show-raw-insn %s", path), line[512], *rest;
	FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c): objdump is the reference */

	while (fgets(line, sizeof(line), output)) {
		uint64_t address = strtoull(line, &rest, 16);

		if (rest[0] != ':' || rest[1] != '\t')
			continue;
		uint64_t target = rest[2] == 'j' ? strtoull(rest + strcspn(rest, " "), NULL, 16) : 0;

		*hashmap_slot(targets, &target, sizeof(target)) = targets;
		*hashmap_slot(instructions, &address, sizeof(address)) =
			(void *)(strstr(rest, "\tret") || strstr(rest, " ret\n") ? "ret" : "other");
	}
	assert_int_equal(pclose(output), 0);
	free(command);
}

/* libc has much assembly, and AVX-512 that capstone does not know. */
static void libc_is_decoded_as_objdump_does(void **state)
{
	struct binary *file = binary_open(LIBC);
	struct hashmap instructions = { 0 }, targets = { 0 };
	struct code_range range;
	size_t total = 0, sound = 0, moves = 0;

	(void)state;
	disassemble(LIBC, &instructions, &targets);
	for (size_t i = 0; i < code_range_count(file) && code_range_numbered(file, i, &range); i++) {
		struct arena arena = { 0 };
		struct body body;

		if (!hashmap_get(&instructions, &range.start, sizeof(range.start)))
			continue;
		assert_true(body_at(file, range.start, &arena, &body));
		total++;
		sound += body.is_sound;
		vec_each(instruction, &body.instructions) {
			const char *kind = hashmap_get(&instructions, &instruction->address, sizeof(uint64_t));

			if (body.is_sound && (!kind || (kind[0] == 'r') != (instruction->flow == FLOW_RETURN)))
				fail_msg("objdump disagrees at 0x%lx", instruction->address);
		}
		uint64_t moved = code_cheaper_entry(file, range.start, 0).address;

		moves += moved != range.start;
		for (uint64_t passed = range.start + 1; passed <= moved; passed++)
			if (hashmap_get(&targets, &passed, sizeof(passed)))
				fail_msg("a jump leads to 0x%lx, which the entry moved over", passed);
		arena_free(&arena);
	}
	assert_true(total > 1000 && sound * 100 > total * 99 && moves > 300);
	hashmap_free(&instructions);
	hashmap_free(&targets);
	binary_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exits_are_classified),
		cmocka_unit_test(real_calls_end_at_listed_returns),
		cmocka_unit_test(doubtful_addresses_are_refused),
		cmocka_unit_test(entries_move_only_where_nothing_changes),
		cmocka_unit_test(libc_is_decoded_as_objdump_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
