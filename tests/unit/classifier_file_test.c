#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "binary/bpf/classifier_code.h"
#include "binary/bpf/classifier_file.h"
#include "elf_support.h"

static bool is_allowed(struct bpf_insn step)
{
	const struct bpf_insn code[] = { step, { 0 } };
	bool asks_about_task = false;

	return classifier_code_check("test.o", code, step.code == LOAD_64_BITS ? 2 : 1, &asks_about_task) == 0;
}

/* The list in docs/classifiers.md is the promise. */
static void only_the_documented_helpers_are_allowed(void **state)
{
#define HELPER_NAME(name) [BPF_FUNC_##name] = "`bpf_" #name "`"
	static const char *const names[] = { __BPF_FUNC_MAPPER(HELPER_NAME) };
	char *page = realpath("docs/classifiers.md", NULL);
	const char *listed = elf_test_shell("grep '^| Helpers' %s", page);

	(void)state;
	free(page);
	for (int helper = -2; helper < 1000; helper++) {
		bool is_listed = helper >= 0 && helper < (int)COUNT_OF(names) && strstr(listed, names[helper]);

		if (is_allowed((struct bpf_insn){ BPF_JMP | BPF_CALL, .imm = helper }) != is_listed)
			fail_msg("helper %d is %s", helper,
				 is_listed ? "listed, but refused" : "allowed, but not listed");
	}
}

static void no_other_call_and_no_kernel_symbol_is_allowed(void **state)
{
	const uint8_t may_goto = BPF_JMP | 0xe0;

	(void)state;
	for (uint8_t source = 1; source < 16; source++) {
		assert_int_equal(is_allowed((struct bpf_insn){ BPF_JMP | BPF_CALL, .src_reg = source, .imm = 1 }),
				 source == BPF_PSEUDO_CALL);
		assert_int_equal(is_allowed((struct bpf_insn){ LOAD_64_BITS, .src_reg = source }),
				 source == BPF_PSEUDO_MAP_FD || source == BPF_PSEUDO_MAP_VALUE ||
					 source == BPF_PSEUDO_FUNC);
	}
	assert_false(is_allowed((struct bpf_insn){ BPF_JMP | BPF_CALL | BPF_X, .imm = 1 }));
	assert_false(is_allowed((struct bpf_insn){ may_goto, .off = 1 }));
}

static void a_damaged_object_is_read_or_refused_by_name(void **state)
{
	struct classifier_file *whole = classifier_file_read(FIXTURES "/labels/EVERYTHING.o", &elf_test_arena);
	unsigned seed = 1, refused = 0;

	(void)state;
	assert_non_null(whole);
	assert_string_equal(whole->variables[0], "stage");
	for (int round = 0; round < 3000; round++) {
		struct arena arena = { 0 };
		char *bytes = arena_copy(&arena, whole->bytes, whole->size);
		size_t size = round % 10 ? whole->size : rand_r(&seed) % whole->size;

		for (int i = 0; i < 4; i++)
			bytes[rand_r(&seed) % whole->size] = (char)rand_r(&seed);
		if (classifier_file_parse("damaged.o", bytes, size, &arena)) {
			assert_int_equal(size, whole->size);
		} else {
			assert_int_equal(error_status(), STATUS_BAD_INPUT);
			assert_non_null(strstr(error_text(), "damaged.o"));
			refused++;
		}
		arena_free(&arena);
	}
	assert_in_range(refused, 300, 2999);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		elf_test(only_the_documented_helpers_are_allowed),
		elf_test(no_other_call_and_no_kernel_symbol_is_allowed),
		elf_test(a_damaged_object_is_read_or_refused_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
