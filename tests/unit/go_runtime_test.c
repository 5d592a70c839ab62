#include <stdlib.h>
#include <string.h>

#include "arch/go_slot.h"
#include "base/text.h"
#include "binary/go/runtime.h"
#include "elf_support.h"

static const char *tenants(const char *name)
{
	return arena_printf(&elf_test_arena, "%s/%s", getenv("TENANTS") ?: FIXTURES "/labels", name);
}

static void only_a_known_release_has_a_layout(void **state)
{
	static const char *const known[] = { "go1.19", "go1.21.5", "go1.24.1 X:boringcrypto", "go1.26.0-X:nodwarf5" };
	static const char *const others[] = {
		"", "go1.2", "go1.18.10", "go1.27", "go1.190", "go1.26rc1", "go2.19", "devel go1.22-0123abc",
	};
	struct pk_go_runtime runtime;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(known); i++)
		assert_true(go_layout_of(known[i], &runtime));
	for (size_t i = 0; i < COUNT_OF(others); i++)
		assert_false(go_layout_of(others[i], &runtime));
}

static void a_version_that_is_cut_short_is_not_read(void **state)
{
	static const char info[] = "\xff Go buildinf:\x08\x02----------------\x08go1.21.5";
	char version[GO_VERSION_SIZE];

	(void)state;
	for (size_t size = 0; size < sizeof(info) - 1; size++)
		assert_false(go_version_parse((const uint8_t *)info, size, version));
	assert_true(go_version_parse((const uint8_t *)info, sizeof(info) - 1, version));
	assert_string_equal(version, "go1.21.5");
}

/* The tests of commands show that the offsets are right on x86-64. */
static void the_offsets_are_those_in_arm64_s_dwarf(void **state)
{
	const char *path = tenants("tenants-arm64");
	struct pk_go_runtime runtime;

	(void)state;
	assert_int_equal(go_runtime_read(elf_test_open(path), &runtime), 0);
	assert_int_equal(runtime.slot_kind, PK_GO_SLOT_NONE);
	assert_string_equal(
		arena_printf(&elf_test_arena, "g.goid %d\ng.labels %d\ng.m %d\nm.curg %d", runtime.g_goid,
			     runtime.g_labels, runtime.g_m, runtime.m_curg),
		elf_test_shell("readelf --debug-dump=info %s 2>/dev/null | awk '"
			       "/^ <1>/ { type = \"\" } "
			       "/DW_AT_name/ { name = $NF; if (name ~ /^runtime\\.[gm]$/) type = substr(name, 9) } "
			       "type && /DW_AT_data_member_location/ { print type \".\" name, $NF }' | "
			       "grep -E '^(g.(m|goid|labels)|m.curg) ' | LC_ALL=C sort -u",
			       path));
}

/* runtime.load_g with cgo, which takes a cross compiler to build. */
static void arm64_s_slot_is_a_constant_or_in_the_got(void **state)
{
	const uint32_t mrs = 0xd53bd040, movz_16 = 0xd280021b, adrp_next_page = 0xb000001b, ldr_24 = 0xf9400f7b;
	const struct go_slot_reader *reader = arch_go_slot_reader(&arch_arm64);
	const uint32_t fixed[GO_SLOT_CODE_SIZE / 4] = { 0, 0, mrs, movz_16 };
	const uint32_t in_got[GO_SLOT_CODE_SIZE / 4] = { 0, 0, mrs, adrp_next_page, ldr_24 };
	const uint32_t other[GO_SLOT_CODE_SIZE / 4] = { 0, 0, movz_16, mrs };

	(void)state;
	assert_int_equal(reader->read((const uint8_t *)fixed, 0x5000).offset, 16);
	assert_int_equal(reader->read((const uint8_t *)in_got, 0x5000).got_address, 0x6018);
	assert_int_equal(reader->read((const uint8_t *)other, 0x5000).relative_to, BASE_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		elf_test(only_a_known_release_has_a_layout),
		elf_test(a_version_that_is_cut_short_is_not_read),
		elf_test(the_offsets_are_those_in_arm64_s_dwarf),
		elf_test(arm64_s_slot_is_a_constant_or_in_the_got),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
