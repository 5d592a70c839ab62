#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "binary/elf/state_note.h"
#include "binary/elf/variables.h"
#include "tracee.h"

enum {
	PHASE,
	REQUEST,
	UNUSED
};

static struct argument *checked_annotations(struct binary *file)
{
	argument_list list = { 0 };

	assert_int_equal(binary_annotations(file, &file->arena, &list), 0);
	assert_int_equal(list.count, 3);
	struct type *phase = list.items[PHASE].type;
	struct member *fields = list.items[REQUEST].type->members.items;

	assert_string_equal(list.items[PHASE].name, "phase");
	assert_string_equal(label_name(&phase->enumerators, -1), "FAILED");
	assert_string_equal(label_name(&phase->enumerators, 300), "PARSE");
	assert_int_equal(list.items[REQUEST].type->members.count, 5);
	assert_string_equal(fields[0].name, "tenant");
	assert_true(fields[0].type->is_signed && fields[0].type->size == 8);
	assert_string_equal(label_name(&fields[1].type->enumerators, 200), "WRITE");
	assert_true(type_is_string(fields[2].type) && fields[2].type->size == 11 && fields[2].bit_offset == 72);
	assert_int_equal(fields[3].type->kind, TYPE_FLOAT);
	assert_int_equal(fields[4].type->kind, TYPE_OPAQUE);
	assert_false(list.items[UNUSED].type->is_signed);
	return list.items;
}

static void programs_agree_on_where_their_state_is(void **state)
{
	static const char *const builds[] = {
		"annotations-gcc-c99-stripped", "annotations-gcc-cxx-lto-nopie",	  "annotations-gcc-mold-lto",
		"annotations-gcc-32",		"annotations-clang-c99-lld-lto-stripped", "annotations-clang-cxx"
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct binary *file = dwarf_fixture(builds[i]);
		struct argument *annotations = checked_annotations(file);
		FILE *output = popen(file->path, "r"); /* NOLINT(cert-env33-c): a fixture */
		char line[64] = "", *rest;

		assert_non_null(fgets(line, sizeof(line), output));
		pclose(output);
		assert_int_equal(annotations[PHASE].location.relative_to, BASE_THREAD);
		assert_int_equal(annotations[PHASE].location.offset, strtol(line, &rest, 10));
		assert_int_equal(annotations[REQUEST].location.offset - binary_segment_of_type(file, PT_LOAD)->p_vaddr,
				 strtol(rest, NULL, 10));
		binary_close(file);
	}
}

static void a_loaded_library_s_state_is_read(void **state)
{
	static const char *const builds[] = { "annotations-gcc-so-stripped", "annotations-clang-so-lld",
					      "annotations-gcc-so-mold" };
	struct tracee tracee;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct binary *library = dwarf_fixture(builds[i]);
		struct argument *annotations = checked_annotations(library);

		tracee_start(&tracee, "host", library->path);
		tracee_run_to(&tracee, entry_named(tracee.file, "ready"));
		assert_int_equal(
			tracee_value(&tracee, library, &annotations[PHASE].location, 0, annotations[PHASE].type), 300);
		assert_int_equal(
			tracee_value(&tracee, library, &annotations[REQUEST].location, 0, type_integer(8, true)), -77);
		tracee_end(&tracee);
		binary_close(library);
	}
}

static void other_machines_agree_with_their_symbols_and_relocations(void **state)
{
	static const char *const builds[] = { "annotations-gcc-so-32", "annotations-clang-arm64-so",
					      "annotations-clang-arm64-bare" };
	struct argument variable;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct binary *file = dwarf_fixture(builds[i]);
		struct argument *annotations = checked_annotations(file);

		for (size_t n = PHASE; n <= REQUEST; n++) {
			const char *symbol = arena_printf(&file->arena, "probekit_state_%s", annotations[n].name);

			assert_int_equal(binary_find_variable(file, symbol, &file->arena, &variable), VARIABLE_TYPED);
			assert_int_equal(annotations[n].location.kind, LOCATION_MEMORY);
			assert_int_equal(annotations[n].location.relative_to, variable.location.relative_to);
			assert_int_equal(annotations[n].location.got_address, variable.location.got_address);
			assert_int_equal(annotations[n].location.offset, variable.location.offset);
		}
		binary_close(file);
	}
}

static void damage_is_refused_or_stays_within_the_state(void **state)
{
	struct binary *file = dwarf_fixture("annotations-clang-cxx");
	argument_list list = { 0 };
	GElf_Shdr header;
	const void *notes = elf_getdata(binary_section_named(file, ".note.probekit", &header), NULL)->d_buf;
	uint8_t *bytes = arena_copy(&file->arena, notes, header.sh_size);
	const struct note_block block = { bytes, header.sh_size, header.sh_addr };
	unsigned refused = 0;

	(void)state;
	bytes[offsetof(Elf32_Nhdr, n_type)] = 7;
	assert_int_equal(state_notes_parse(file, &block, 1, &file->arena, &list), -1);
	assert_non_null(strstr(error_text(), "version 7"));
	srand(1);
	for (int round = 0; round < 3000; round++) {
		memcpy(bytes, notes, header.sh_size);
		bytes[rand() % header.sh_size] = rand();
		list.count = 0;
		refused += state_notes_parse(file, &block, 1, &file->arena, &list) < 0;
		vec_each(annotation, &list) {
			assert_true(annotation->type->size <= 64);
			vec_each(member, &annotation->type->members)
				assert_true(member->bit_offset / 8 + member->type->size <= annotation->type->size);
		}
	}
	assert_in_range(refused, 1, 2999);
	binary_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(programs_agree_on_where_their_state_is),
		cmocka_unit_test(a_loaded_library_s_state_is_read),
		cmocka_unit_test(other_machines_agree_with_their_symbols_and_relocations),
		cmocka_unit_test(damage_is_refused_or_stays_within_the_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
