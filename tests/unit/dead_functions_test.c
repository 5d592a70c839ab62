/* Functions that the settings leave unused are taken out of a program, and no others. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "loader/dead_functions.h"

#define SETTINGS_MAP 7
#define OTHER_MAP 8

#define STEP(...) ((struct bpf_insn){ __VA_ARGS__ })
#define CALL(distance) STEP(BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL, .imm = (distance))
#define RETURN STEP(.code = BPF_JMP | BPF_EXIT)
#define NOTHING STEP(BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_7, .src_reg = BPF_REG_7)

struct outcome {
	size_t length;
	uint32_t function_count, last_start;
	bool calls_optional, calls_last;
};

/* `if (setting) optional(); last();`, with one instruction between the setting's load and its test. */
static struct outcome prune(int map, uint8_t setting, struct bpf_insn between)
{
	struct bpf_insn code[] = {
		STEP(BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = map),
		STEP(.imm = 1),
		STEP(BPF_LDX | BPF_MEM | BPF_B, BPF_REG_1, BPF_REG_1, .off = 1),
		between,
		STEP(BPF_JMP | BPF_JEQ | BPF_K, BPF_REG_1, .off = 1),
		CALL(2),
		CALL(3),
		RETURN,
		NOTHING, /* optional */
		RETURN,
		RETURN, /* last */
	};
	struct bpf_func_info functions[] = { { 0, 1 }, { 8, 2 }, { 10, 3 } };
	struct program_template template = { .code = code,
					     .length = COUNT_OF(code),
					     .functions = functions,
					     .function_count = COUNT_OF(functions),
					     .function_size = sizeof(*functions) };
	const uint8_t settings[] = { 9, 9, setting, 9 };

	remove_dead_functions(&template, &(struct constants){ SETTINGS_MAP, settings, sizeof(settings) });
	uint32_t last_start = functions[template.function_count - 1].insn_off;

	assert_int_equal(functions[template.function_count - 1].type_id, 3);
	return (struct outcome){ template.length, template.function_count, last_start,
				 code[5].src_reg == BPF_PSEUDO_CALL, 7 + code[6].imm == (int)last_start };
}

static void expect_kept(struct outcome outcome, bool is_kept)
{
	assert_int_equal(outcome.length, is_kept ? 11 : 9);
	assert_int_equal(outcome.function_count, is_kept ? 3 : 2);
	assert_int_equal(outcome.last_start, outcome.length - 1);
	assert_int_equal(outcome.calls_optional, is_kept);
	assert_true(outcome.calls_last);
}

static void a_setting_decides_whether_a_function_stays(void **state)
{
	(void)state;
	expect_kept(prune(SETTINGS_MAP, 0, NOTHING), false);
	expect_kept(prune(SETTINGS_MAP, 1, NOTHING), true);
	expect_kept(prune(SETTINGS_MAP, 5, STEP(BPF_ALU | BPF_AND | BPF_K, BPF_REG_1, .imm = 2)), false);
	expect_kept(prune(SETTINGS_MAP, 6, STEP(BPF_ALU | BPF_AND | BPF_K, BPF_REG_1, .imm = 2)), true);
}

static void what_is_not_known_keeps_the_function(void **state)
{
	(void)state;
	expect_kept(prune(OTHER_MAP, 0, NOTHING), true);
	expect_kept(prune(SETTINGS_MAP, 0, STEP(BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns)), true);
	expect_kept(prune(SETTINGS_MAP, 0, STEP(BPF_ALU64 | BPF_OR | BPF_X, BPF_REG_1, .src_reg = BPF_REG_2)), true);
	expect_kept(prune(SETTINGS_MAP, 0, STEP(BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_2, BPF_REG_1, .imm = BPF_XCHG)),
		    true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_setting_decides_whether_a_function_stays),
		cmocka_unit_test(what_is_not_known_keeps_the_function),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
