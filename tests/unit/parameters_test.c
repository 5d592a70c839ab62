#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "arch/x86/registers.h"
#include "binary/code/arguments.h"
#include "binary/code/entry.h"
#include "binary/code/exits.h"
#include "binary/dwarf/function.h"
#include "binary/elf/symbols.h"
#include "tracee.h"

static void check_named(struct tracee *tracee, const struct argument *argument, const char *name, uint64_t offset,
			const struct type *type)
{
	int64_t value = tracee_value(tracee, tracee->file, &argument->location, offset, type);

	if (value != strtol(name + strcspn(name, "0123456789"), NULL, 10))
		fail_msg("%s at 0x%lx of %s is %ld", name, tracee_address(tracee), tracee->file->path, value);
}

/* Checks what can be read where the tracee stands, and gives a '+' or a '-' for each parameter. */
static const char *check_parameters(struct tracee *tracee, uint64_t entry, struct arena *arena)
{
	uint64_t address = tracee_address(tracee);
	argument_list parameters = { 0 };
	const char *signs = "";

	assert_true(function_parameters(tracee->file, entry, address, arena, &parameters));
	vec_each(parameter, &parameters) {
		member_list members = { 0 };

		signs = arena_printf(arena, "%s%c", signs,
				     parameter->location.kind == LOCATION_UNAVAILABLE ? '-' : '+');
		if (parameter->location.kind == LOCATION_UNAVAILABLE || !parameter->name)
			continue;
		if (parameter->name[0] == 'v' || (address == entry && strcmp(parameter->name, "first1") == 0))
			check_named(tracee, parameter, parameter->name, 0, parameter->type);
		type_list_members(parameter->type, arena, &members);
		vec_each(member, &members)
			if (member->name[0] == 'v')
				check_named(tracee, parameter, member->name, member->bit_offset / 8, member->type);
	}
	return signs;
}

/* `expected` has a '?' where the compiler decides. Returns how many values could be read after the entry. */
static unsigned check_call(struct tracee *tracee, const char *function, const char *expected)
{
	uint64_t entry = entry_named(tracee->file, function);
	struct arena arena = { 0 };
	unsigned later = 0;

	tracee_run_to(tracee, entry);
	const char *signs = check_parameters(tracee, entry, &arena);
	uint64_t stack = tracee->registers[X86_SP];

	assert_int_equal(strlen(signs), strlen(expected));
	for (size_t i = 0; expected[i]; i++)
		if (expected[i] != '?' && expected[i] != signs[i])
			fail_msg("%s of %s has %s, not %s", function, tracee->file->path, signs, expected);
	for (tracee_step(tracee); tracee->registers[X86_SP] <= stack; tracee_step(tracee)) {
		const struct symbol *symbol = binary_function_at(tracee->file, tracee_address(tracee));

		if (symbol && symbol->address == entry)
			later += strchr(check_parameters(tracee, entry, &arena), '+') != NULL;
	}
	arena_free(&arena);
	return later;
}

static void check_result(struct tracee *tracee, const char *function)
{
	struct argument result = function_result(tracee->file, entry_named(tracee->file, function));

	assert_string_equal(result.type->name, "int");
	assert_int_equal(tracee_value(tracee, tracee->file, &result.location, 0, result.type), 99);
}

/* Unlike clang 14, clang 19 may describe no parameter past a function's entry. */
static bool has_sparse_locations(const struct binary *file)
{
	static const char producer[] = "clang version 19";
	GElf_Shdr header;
	Elf_Data *comment = elf_getdata(binary_section_named(file, ".comment", &header), NULL);

	return comment && memmem(comment->d_buf, comment->d_size, producer, strlen(producer));
}

static void c_parameters_are_true_at_every_instruction(void **state)
{
	static const char *const builds[] = { "calls-gcc",	 "calls-gcc-O0",   "calls-gcc-v4-nopie",
					      "calls-clang",	 "calls-clang-O0", "calls-gcc-32",
					      "calls-gcc-32-O0", "calls-clang-32", "calls-gcc-lto" };
	struct tracee tracee;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		bool is_32 = strstr(builds[i], "32"), is_optimised = !strstr(builds[i], "O0"),
		     is_lto = strstr(builds[i], "lto");

		tracee_start(&tracee, builds[i], NULL);
		bool is_sparse = has_sparse_locations(tracee.file);

		assert_true(check_call(&tracee, "many", "++++++++++") > 3 || is_sparse);
		check_result(&tracee, "many");
		check_call(&tracee, "floats", is_32 ? "+++?+" : "-+-?+");
		check_call(&tracee, "structs", is_32 ? "+++??+" : is_lto ? "?+?-?+" : "-++-++");
		check_call(&tracee, "spill", is_optimised ? "+++++?+" : "+++++++");
		check_call(&tracee, "hidden", is_sparse ? "??" : is_lto ? "?+" : "++");
		check_call(&tracee, "changes", "++");
		check_call(&tracee, "pruned", strstr(builds[i], "clang-32") ? "????" : is_optimised ? "??++" : "++++");
		check_call(&tracee, "foreign", is_optimised && !strstr(builds[i], "clang-32") ? "++" : "??");
		tracee_end(&tracee);
	}
}

static void cxx_objects_take_their_hidden_places(void **state)
{
	static const char *const builds[] = { "objects-gcc", "objects-gcc-O0", "objects-clang", "objects-clang-O0" };
	struct tracee tracee;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		tracee_start(&tracee, builds[i], NULL);
		check_call(&tracee, "app::Server::Server", "?+");
		check_call(&tracee, "app::Server::serve", "?+-+?+");
		tracee_end(&tracee);
	}
}

static void go_arguments_are_read_past_the_stack_check(void **state)
{
	struct arena arena = { 0 };
	struct tracee tracee;
	struct exits exits;

	(void)state;
	tracee_start(&tracee, "deep", NULL);
	uint64_t entry = entry_named(tracee.file, "main.grow"), leaf = entry_named(tracee.file, "main.leaf");

	assert_int_equal(code_go_entry(tracee.file, leaf), leaf);
	tracee_run_to(&tracee, entry);
	uint64_t first_stack = tracee.registers[X86_SP];

	tracee_run_to(&tracee, code_go_entry(tracee.file, entry));
	uint64_t stack = tracee.registers[X86_SP];

	assert_int_not_equal(stack, first_stack);
	assert_string_equal(check_parameters(&tracee, entry, &arena), "+-++");
	for (unsigned i = 0; i < 3; i++) {
		struct argument argument = abi_argument(tracee.file, entry, i);

		assert_int_equal(tracee_value(&tracee, tracee.file, &argument.location, 0, type_integer(4, true)),
				 i + 1);
	}
	code_find_exits(tracee.file, entry, &arena, &exits);
	assert_true(exits.is_complete && !exits.has_shared_returns && exits.returns.count == 1);
	tracee_run_to(&tracee, exits.returns.items[0]);
	assert_int_equal(tracee.registers[X86_SP], stack);
	check_result(&tracee, "main.grow");
	tracee_end(&tracee);
	arena_free(&arena);
}

static void without_prototypes_the_convention_gives_integers(void **state)
{
	static const char *const builds[] = { "calls-gcc-32", "calls-gcc-g1" };
	struct tracee tracee;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		argument_list parameters = { 0 };

		tracee_start(&tracee, builds[i], NULL);
		uint64_t entry = entry_named(tracee.file, "many");

		assert_int_equal(function_parameters(tracee.file, entry, entry, &tracee.file->arena, &parameters),
				 i == 0);
		tracee_run_to(&tracee, entry);
		for (unsigned n = 0; n < 10; n++) {
			struct argument argument = abi_argument(tracee.file, entry, n);

			assert_int_equal(
				tracee_value(&tracee, tracee.file, &argument.location, 0, type_integer(1, true)),
				n + 1);
		}
		tracee_end(&tracee);
	}
}

static void assert_places(struct binary *file, const char *function, const char *expected)
{
	uint64_t entry = entry_named(file, function);
	argument_list parameters = { 0 };
	const char *places = "";

	assert_true(function_parameters(file, entry, entry, &file->arena, &parameters));
	vec_each(parameter, &parameters) {
		struct location *at = &parameter->location;

		if (at->kind == LOCATION_UNAVAILABLE)
			places = arena_printf(&file->arena, "%s -", places);
		else if (at->kind == LOCATION_COMPUTED)
			places = arena_printf(&file->arena, "%s x%d", places, at->base);
		else
			places = arena_printf(&file->arena, "%s [x%d+%ld]", places, at->base, at->offset);
	}
	assert_string_equal(places + 1, expected);
}

static void arm64_follows_aapcs64(void **state)
{
	struct binary *file = dwarf_fixture("calls-clang-arm64-O0");

	(void)state;
	assert_places(file, "many", "x0 x1 x2 x3 x4 x5 x6 x7 [x31+0] [x31+8]");
	assert_places(file, "floats", "- x0 - - x1");
	assert_places(file, "structs", "- x2 x3 - [x4+0] x5");
	assert_places(file, "hidden", "x0 x1");
	binary_close(file);
}

static void results_outside_a_register_are_unavailable(void **state)
{
	static const char *const functions[] = { "floats", "structs", "hidden" };
	struct binary *file = dwarf_fixture("calls-gcc");

	(void)state;
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		assert_int_equal(function_result(file, entry_named(file, functions[i])).location.kind,
				 LOCATION_UNAVAILABLE);
	binary_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(c_parameters_are_true_at_every_instruction),
		cmocka_unit_test(cxx_objects_take_their_hidden_places),
		cmocka_unit_test(go_arguments_are_read_past_the_stack_check),
		cmocka_unit_test(without_prototypes_the_convention_gives_integers),
		cmocka_unit_test(arm64_follows_aapcs64),
		cmocka_unit_test(results_outside_a_register_are_unavailable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
