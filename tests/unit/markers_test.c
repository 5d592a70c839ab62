#include "elf_support.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "binary/elf/marker_arguments.h"
#include "binary/elf/markers.h"

static const struct marker_site *site_named(struct binary *file, const char *name)
{
	vec_each(site, binary_markers(file))
		if (text_equals(site->name, name))
			return site;
	fail_msg("no marker %s in %s", name, file->path);
	abort();
}

static struct argument *arguments_of(struct binary *file, const struct marker_site *site)
{
	argument_list arguments = { 0 };

	marker_arguments(file, site, &elf_test_arena, &arguments);
	return arguments.items;
}

static void sites_agree_with_binutils(void **state)
{
	static const char *const builds[] = { "bfd", "lld", "mold", "fixed", "i386", "static-pie", "library", "arm64" };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		struct binary *file = elf_test_open(arena_printf(&elf_test_arena, ELF_FIXTURES "marked-%s", builds[i]));
		const char *note = elf_test_shell("readelf -n %s | grep -A2 'Name: member'", file->path);
		const struct marker_site *member = site_named(file, "member");
		size_t own_sites = 0;

		assert_int_equal(member->address, strtoull(strstr(note, "0x"), NULL, 16));
		assert_string_equal(member->operands, strstr(note, "Arguments: ") + strlen("Arguments: "));
		assert_int_equal(member->semaphore_offset, 0);
		for (const char *const *name = (const char *[]){ "guarded", "prelinked", NULL }; *name; name++) {
			assert_int_equal(site_named(file, *name)->address, elf_test_nm(file->path, "guarded_site"));
			assert_int_equal(site_named(file, *name)->semaphore_address,
					 elf_test_nm(file->path, "guarded_semaphore"));
		}
		vec_each(site, binary_markers(file))
			own_sites += text_equals(site->provider, "raw") || text_equals(site->name, "dropped");
		assert_int_equal(own_sites,
				 2 + strtol(elf_test_shell("nm %s | grep -w dropped | wc -l", file->path), NULL, 10));
		assert_null(file->symbols);
	}
}

static void lld_shares_the_semaphores_page(void **state)
{
	struct binary *lld = elf_test_open(ELF_FIXTURES "marked-lld"), *bfd = elf_test_open(ELF_FIXTURES "marked-bfd");

	(void)state;
	assert_true(binary_semaphore_page_is_shared(lld, site_named(lld, "guarded")));
	assert_false(binary_semaphore_page_is_shared(bfd, site_named(bfd, "guarded")));
}

static void symbols_become_addresses(void **state)
{
	struct binary *file = elf_test_open(ELF_FIXTURES "marked-bfd"),
		      *narrow = elf_test_open(ELF_FIXTURES "marked-i386");
	struct location location = arguments_of(file, site_named(file, "member"))->location;

	(void)state;
	assert_int_equal(location.relative_to, BASE_FILE);
	assert_int_equal(location.offset, elf_test_nm(file->path, "settings") + 8);
	assert_int_equal(arguments_of(narrow, site_named(narrow, "member"))->location.offset,
			 elf_test_nm(narrow->path, "settings") + 4 -
				 elf_test_nm(narrow->path, "_GLOBAL_OFFSET_TABLE_"));
	assert_int_equal(arguments_of(narrow, site_named(narrow, "local"))->location.offset, -8);
}

static void statics_of_one_name_are_told_apart_only_when_certain(void **state)
{
	struct binary *file = elf_test_open(ELF_FIXTURES "twins-linked");
	char *truth = arena_strdup(&elf_test_arena, elf_test_shell("%s", file->path));

	(void)state;
	assert_int_equal(binary_markers(file)->count, 3);
	assert_non_null(strstr(arguments_of(file, site_named(file, "in_global"))->location.text, "ambiguous"));
	for (int unit = 1; unit <= 2; unit++) {
		struct argument *arguments = arguments_of(file, &binary_markers(file)->items[unit]);

		assert_int_equal(arguments[0].location.offset, strtoll(truth, &truth, 10));
		assert_int_equal(arguments[1].location.offset, strtoll(truth, &truth, 10));
		assert_int_equal(arguments[1].location.relative_to, BASE_THREAD);
		assert_int_equal(arguments[2].location.offset, unit);
	}
}

static void a_stripped_symbol_spoils_only_its_argument(void **state)
{
	struct binary *file = elf_test_open(ELF_FIXTURES "twins-stripped");
	struct argument *arguments = arguments_of(file, site_named(file, "in_global"));

	(void)state;
	assert_int_equal(arguments[0].location.kind, LOCATION_UNAVAILABLE);
	assert_int_equal(arguments[1].location.offset, 5);
}

static void damaged_notes_give_only_sites_in_code(void **state)
{
	struct binary *file = elf_test_open(ELF_FIXTURES "twins");
	GElf_Shdr header;
	Elf_Data *notes = elf_rawdata(binary_section_named(file, ".note.stapsdt", &header), NULL);
	marker_site_list sites = { 0 };

	(void)state;
	assert_false(markers_parse(file, notes->d_buf, notes->d_size - 8, &elf_test_arena, &sites));
	assert_int_equal(sites.count, 2);
	srandom(1);
	for (int round = 0; round < 500; round++) {
		uint8_t *bytes = arena_copy(&elf_test_arena, notes->d_buf, notes->d_size);

		bytes[random() % notes->d_size] = random();
		markers_parse(file, bytes, notes->d_size, &elf_test_arena, &sites);
	}
	vec_each(site, &sites)
		assert_true(binary_is_code(file, site->address));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		elf_test(sites_agree_with_binutils),
		elf_test(lld_shares_the_semaphores_page),
		elf_test(symbols_become_addresses),
		elf_test(statics_of_one_name_are_told_apart_only_when_certain),
		elf_test(a_stripped_symbol_spoils_only_its_argument),
		elf_test(damaged_notes_give_only_sites_in_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
