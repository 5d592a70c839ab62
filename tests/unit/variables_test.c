#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "binary/elf/variables.h"
#include "tracee.h"

static const char *const typed_builds[] = { "globals-gcc",   "globals-gcc-v4-nopie",  "globals-gcc-32",
					    "globals-clang", "globals-clang-lld-lto", "globals-dwz" };

static struct argument found(struct binary *file, const char *name, enum variable_search expected)
{
	struct argument variable = { 0 };
	enum variable_search result = binary_find_variable(file, name, &file->arena, &variable);

	if (result != expected)
		fail_msg("%s in %s gives %d: %s", name, file->path, result, error_text());
	return variable;
}

static int64_t value_of(struct tracee *tracee, struct binary *file, const char *name, enum variable_search expected)
{
	struct argument variable = found(file, name, expected);

	return tracee_value(tracee, file, &variable.location, 0, variable.type);
}

static void globals_statics_and_thread_locals_are_read(void **state)
{
	struct tracee tracee;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(typed_builds); i++) {
		tracee_start(&tracee, typed_builds[i], NULL);
		tracee_run_to(&tracee, entry_named(tracee.file, "ready"));
		assert_int_equal(value_of(&tracee, tracee.file, "level", VARIABLE_TYPED), -2);
		assert_int_equal(value_of(&tracee, tracee.file, "per_thread", VARIABLE_TYPED), 61);
		assert_int_equal(value_of(&tracee, tracee.file, "globals.c:twin", VARIABLE_TYPED), 63);
		assert_int_equal(value_of(&tracee, tracee.file, "neighbour.c:twin", VARIABLE_TYPED), 64);
		assert_int_equal(value_of(&tracee, tracee.file, "ready::calls", VARIABLE_TYPED), 65);
		assert_int_equal(value_of(&tracee, tracee.file, "neighbour.c:calls", VARIABLE_TYPED), 66);
		found(tracee.file, "twin", VARIABLE_AMBIGUOUS);
		assert_non_null(strstr(error_text(), "neighbour.c:twin"));
		found(tracee.file, "main::calls", VARIABLE_NOT_FOUND);
		tracee_end(&tracee);
	}
}

static void check_config(struct type *type, unsigned word, struct arena *arena)
{
	member_list members = { 0 }, secrets = { 0 };

	type_list_members(type, arena, &members);
	assert_int_equal(members.count, 7);
	struct member *negative = &members.items[1], *letter = &members.items[3], *label = &members.items[4];
	struct type *grid = members.items[5].type;

	assert_true(negative->bit_offset == 3 && negative->bit_size == 9 && negative->type->is_signed);
	assert_string_equal(letter->name, "letter");
	assert_int_equal(letter->bit_offset, 8 * word);
	assert_string_equal(label->type->name, "const char *");
	assert_true(type_is_string(label->type) && label->type->size == word);
	assert_true(grid->size == 12 && type_target(grid)->size == 6 && type_target(type_target(grid))->size == 2);
	type_list_members(type_target(members.items[6].type), arena, &secrets);
	assert_int_equal(secrets.count, 2);
	assert_string_equal(secrets.items[1].name, "answer");
}

static void types_are_as_declared(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(typed_builds); i++) {
		struct binary *file = dwarf_fixture(typed_builds[i]);
		struct type *level = found(file, "level", VARIABLE_TYPED).type;

		assert_string_equal(label_name(&level->enumerators, -2), "LOW");
		assert_string_equal(label_name(&level->enumerators, 200), "HIGH");
		assert_string_equal(label_name(&found(file, "wide", VARIABLE_TYPED).type->enumerators, 0xf0000000),
				    "TOP");
		check_config(found(file, "config", VARIABLE_TYPED).type, binary_word_size(file), &file->arena);
		binary_close(file);
	}
}

static void symbols_alone_give_sizes_and_files(void **state)
{
	struct near_matches near = { .wanted = "per_tread" };
	struct tracee tracee;

	(void)state;
	tracee_start(&tracee, "globals-gcc-g0", NULL);
	tracee_run_to(&tracee, entry_named(tracee.file, "ready"));
	assert_int_equal(value_of(&tracee, tracee.file, "level", VARIABLE_SIZED), 0xfffffffe);
	assert_int_equal(value_of(&tracee, tracee.file, "neighbour.c:twin", VARIABLE_SIZED), 64);
	struct type *type = found(tracee.file, "aligned", VARIABLE_SIZED).type;

	assert_true(type->kind == TYPE_OPAQUE && type->size == 3);
	binary_offer_variables(tracee.file, &tracee.file->arena, &near);
	assert_string_equal(near.names[0], "per_thread");
	tracee_end(&tracee);
}

static void an_absent_name_loads_no_dwarf(void **state)
{
	struct binary *file = dwarf_fixture("globals-gcc");

	(void)state;
	found(file, "absent", VARIABLE_NOT_FOUND);
	assert_null(file->debug_info);
	binary_close(file);
}

static void cxx_and_go_names_have_scopes(void **state)
{
	static const char *const builds[] = { "objects-gcc-O0", "objects-clang-O0" };
	struct tracee tracee;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		tracee_start(&tracee, builds[i], NULL);
		tracee_run_to(&tracee, entry_named(tracee.file, "main"));
		assert_int_equal(value_of(&tracee, tracee.file, "app::Server::v51", VARIABLE_TYPED), 51);
		assert_int_equal(value_of(&tracee, tracee.file, "serve::v52", VARIABLE_TYPED), 52);
		assert_int_equal(value_of(&tracee, tracee.file, "v53", VARIABLE_TYPED), 53);
		tracee_end(&tracee);
	}
	tracee_start(&tracee, "deep", NULL);
	assert_int_equal(value_of(&tracee, tracee.file, "main.v81", VARIABLE_TYPED), 81);
	tracee_end(&tracee);
}

static void a_library_s_thread_locals_are_found_through_its_got(void **state)
{
	static const char *const builds[] = { "locals-gcc-so", "locals-gcc-so-ie", "locals-gcc-so-desc" };
	struct binary *library;
	struct tracee tracee;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		library = dwarf_fixture(builds[i]);
		tracee_start(&tracee, "host", library->path);
		tracee_run_to(&tracee, entry_named(tracee.file, "ready"));
		assert_int_equal(value_of(&tracee, library, "exported", VARIABLE_TYPED), 71);
		assert_int_equal(value_of(&tracee, library, "first", VARIABLE_TYPED), 72);
		assert_int_equal(value_of(&tracee, library, "second", VARIABLE_TYPED), 73);
		tracee_end(&tracee);
		binary_close(library);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(globals_statics_and_thread_locals_are_read),
		cmocka_unit_test(types_are_as_declared),
		cmocka_unit_test(symbols_alone_give_sizes_and_files),
		cmocka_unit_test(an_absent_name_loads_no_dwarf),
		cmocka_unit_test(cxx_and_go_names_have_scopes),
		cmocka_unit_test(a_library_s_thread_locals_are_found_through_its_got),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
