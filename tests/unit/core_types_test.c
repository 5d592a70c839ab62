#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "loader/core_types.h"

struct scratch_file {
	int descriptor;
	char path[32];
};

static struct scratch_file scratch_file(void)
{
	struct scratch_file file = { .descriptor = memfd_create("btf", 0) };

	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.descriptor);
	return file;
}

static struct scratch_file subset_of(const char *path)
{
	struct scratch_file subset = scratch_file();
	struct btf *wanted = btf__new_empty();

	btf__add_struct(wanted, "task_struct", 0);
	btf__add_struct(wanted, "mm_struct___older", 0);
	btf__add_enum(wanted, "pid_type", 4);
	assert_true(core_types_write(path, wanted, subset.descriptor));
	btf__free(wanted);
	return subset;
}

/* libbpf's own reading of the whole file is the truth. */
static void expect_same_type(const struct btf *whole, uint32_t whole_id, const struct btf *part, uint32_t part_id)
{
	const struct btf_type *truth = btf__type_by_id(whole, whole_id), *copy = btf__type_by_id(part, part_id);

	assert_non_null(copy);
	assert_int_equal(copy->info, truth->info);
	assert_string_equal(btf__name_by_offset(part, copy->name_off), btf__name_by_offset(whole, truth->name_off));
	assert_int_equal(btf__resolve_size(part, part_id), btf__resolve_size(whole, whole_id));
	if (btf_is_mod(truth) || btf_is_typedef(truth))
		expect_same_type(whole, truth->type, part, copy->type);
	if (btf_is_array(truth))
		expect_same_type(whole, btf_array(truth)->type, part, btf_array(copy)->type);
	for (int i = 0; btf_is_enum(truth) && i < btf_vlen(truth); i++)
		assert_string_equal(btf__name_by_offset(part, btf_enum(copy)[i].name_off),
				    btf__name_by_offset(whole, btf_enum(truth)[i].name_off));
	for (int i = 0; btf_is_composite(truth) && i < btf_vlen(truth); i++) {
		assert_int_equal(btf_members(copy)[i].offset, btf_members(truth)[i].offset);
		assert_string_equal(btf__name_by_offset(part, btf_members(copy)[i].name_off),
				    btf__name_by_offset(whole, btf_members(truth)[i].name_off));
		expect_same_type(whole, btf_members(truth)[i].type, part, btf_members(copy)[i].type);
	}
}

static void wanted_types_keep_their_layout_and_others_go(void **state __attribute__((unused)))
{
	const char *const names[] = { "task_struct", "mm_struct", "pid_type" };
	const uint32_t kinds[] = { BTF_KIND_STRUCT, BTF_KIND_STRUCT, BTF_KIND_ENUM };
	struct scratch_file subset = subset_of(KERNEL_BTF_PATH);
	struct btf *whole = btf__parse(KERNEL_BTF_PATH, NULL), *part = btf__parse(subset.path, NULL);

	assert_non_null(part);
	for (size_t i = 0; i < sizeof(names) / sizeof(names[0]); i++)
		expect_same_type(whole, btf__find_by_name_kind(whole, names[i], kinds[i]), part,
				 btf__find_by_name_kind(part, names[i], kinds[i]));
	assert_true(btf__find_by_name_kind(part, "super_block", BTF_KIND_STRUCT) < 0);
	btf__free(whole);
	btf__free(part);
	close(subset.descriptor);
}

static void a_damaged_file_is_copied_whole_or_rebuilt(void **state __attribute__((unused)))
{
	struct scratch_file sound = subset_of(KERNEL_BTF_PATH);
	size_t size = lseek(sound.descriptor, 0, SEEK_END), copies = 0;
	char *damaged = malloc(size), *result = malloc(size);
	unsigned seed = 1;

	for (int round = 0; round < 300; round++) {
		struct scratch_file input = scratch_file();

		assert_int_equal(pread(sound.descriptor, damaged, size, 0), size);
		damaged[rand_r(&seed) % (round % 4 ? size : sizeof(struct btf_header))] = (char)rand_r(&seed);
		assert_int_equal(write(input.descriptor, damaged, size), size);
		struct scratch_file output = subset_of(input.path);

		assert_true(pread(output.descriptor, result, size, 0) >= (ssize_t)sizeof(struct btf_header));
		if (memcmp(result, damaged, size) == 0)
			copies++;
		else
			assert_int_equal(((const struct btf_header *)result)->magic, BTF_MAGIC);
		close(input.descriptor);
		close(output.descriptor);
	}
	assert_in_range(copies, 1, 299);
	free(damaged);
	free(result);
	close(sound.descriptor);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(wanted_types_keep_their_layout_and_others_go),
		cmocka_unit_test(a_damaged_file_is_copied_whole_or_rebuilt),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
