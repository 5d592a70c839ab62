#include "elf_support.h"

#include <stdlib.h>

#include "arch/operand_parser.h"
#include "arch/x86/registers.h"

/* Registers are shown as their words in pt_regs. */
static const char *describe(const struct arch *arch, const char *text)
{
	static const char *const uses[] = { "", "@got", "@thread", "@block", "@page" };
	struct arena *arena = &elf_test_arena;
	operand_list operands = { 0 };
	const char *all = "";

	operands_parse(arch, text, arena, &operands);
	vec_each(operand, &operands) {
		const struct location *at = &operand->location;
		const char *sum = arena_printf(arena, "%s%lld", at->relative_to ? "tp+" : "", (long long)at->offset);

		if (operand->symbol)
			sum = arena_printf(arena, "%s+%s%s", sum, operand->symbol, uses[operand->use]);
		if (at->base != NO_REGISTER)
			sum = arena_printf(arena, "%s+r%d%s", sum, at->base, at->shift ? ">>8" : "");
		if (at->index != NO_REGISTER)
			sum = arena_printf(arena, "%s+r%d%s*%d", sum, at->index,
					   !at->index_bytes	 ? ""
					   : at->index_is_signed ? "s"
								 : "u",
					   at->scale);
		if (at->kind == LOCATION_MEMORY)
			sum = arena_printf(arena, "[%s]%s", sum, at->address_is_32_bit ? "32" : "");
		char kind = operand->type->kind == TYPE_FLOAT ? 'f' : "us"[operand->type->is_signed];

		sum = at->kind ? arena_printf(arena, "%c%d:%s", kind, (int)operand->type->size, sum) : "?";
		all = arena_printf(arena, "%s%s%s", all, *all ? " " : "", sum);
	}
	return all;
}

static void each_form_is_read(void **state)
{
	static const struct {
		const struct arch *arch;
		const char *text, *meaning;
	} cases[] = {
		{ &arch_x86_64, "8@%rdi -4@%r8d 2@%si -1@%ah 1@%r15b",
		  "u8:0+r14 s4:0+r9 u2:0+r13 s1:0+r10>>8 u1:0+r0" },
		{ &arch_x86_64, "%rax  %ebx 8@%ecx", "s8:0+r10 s4:0+r5 u4:0+r11" },
		{ &arch_x86_64, "-4@$-1 8@$0x10 8@$18446744073709551615 8@$sym+4", "s4:-1 u8:16 u8:-1 u8:4+sym" },
		{ &arch_x86_64, "8@-8(%rbp) 8@(%rax,%rbx) 8@4(,%rcx,8) 4@(%eax)",
		  "u8:[-8+r4] u8:[0+r10+r5*1] u8:[4+r11*8] u4:[0+r10]32" },
		{ &arch_x86_64, "8@8+a(%rip) 8@a-8(%rip) 8@a(,%rax,8) 4@n.0",
		  "u8:[8+a] u8:[-8+a] u8:[0+a+r10*8] u4:[0+n.0]" },
		{ &arch_x86_64, "8@%fs:8+t@tpoff 8@%fs:t@tpoff+8 8@%fs:-8",
		  "u8:[tp+8+t@thread] u8:[tp+8+t@thread] u8:[tp+-8]" },
		{ &arch_x86_64, "8@%fs:(%rax) 8@t@dtpoff(%rax) t@TPOFF(%rax)",
		  "u8:[tp+0+r10] u8:[0+t@block+r10] s8:[0+t@thread+r10]" },
		{ &arch_x86_64, "8f@%rax -4f@4(%rsp) 8f@%xmm0 16@(%rax) 4@$9", "f8:0+r10 f4:[4+r19] ? ? u4:9" },
		{ &arch_x86_64, "8@8(%rip) 8@a+b 8@-a 8@(%rax,%rbx,3) 8@ 8@QWORD PTR [rax] 8@(%ax)", "? ? ? ? ? ? ?" },
		{ &arch_i386, "4@4+a@GOTOFF(%ebx) 4@%gs:t@ntpoff %eax",
		  "u4:[4+a@got+r5]32 u4:[tp+0+t@thread]32 s4:0+r10" },
		{ &arch_i386, "8f@%ecx -8@%eax 4@%rax -8@$-5000000000", "? ? ? s8:-5000000000" },
		{ &arch_arm64, "8@x0 -4@w30 8@sp 4@wzr -4@-1 4@#5 8f@d0",
		  "u8:0+r0 s4:0+r30 u8:0+r31 u4:0 s4:-1 u4:5 ?" },
		{ &arch_arm64, "8@[sp, 16] 8@[x29, #-8] 8@[x0, x1, lsl 3]", "u8:[16+r31] u8:[-8+r29] u8:[0+r0+r1*8]" },
		{ &arch_arm64, "4@[x0, w1, sxtw 2] 1@[x0, w1, uxtw] 8@[x0, #:lo12:a+8]",
		  "u4:[0+r0+r1s*4] u1:[0+r0+r1u*1] u8:[8+a@page+r0]" },
		{ &arch_arm64, "8@[w0] 8@[x0, 8]! 8@[x31] 8@[x0, w1]", "? ? ? ?" },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(describe(cases[i].arch, cases[i].text), cases[i].meaning);
}

static void random_addresses_keep_their_parts_after_any_neighbour(void **state)
{
	static const char *const neighbours[] = { "8@%xmm1", "4@", "$", "8@%fs:", "-", "8@a@b@c", "99@%rax" };
	struct arena *arena = &elf_test_arena;

	(void)state;
	srandom(1);
	for (int round = 0; round < 2000; round++) {
		long offset = random() - RAND_MAX / 2;
		int base = random() % 4, index = random() % 4, scale = 1 << random() % 4, size = 1 << random() % 4;
		const char *text =
			arena_printf(arena, "%s %d@%ld(%%r%d,%%r%d,%d)", neighbours[random() % COUNT_OF(neighbours)],
				     size, offset, 8 + base, 12 + index, scale);

		assert_string_equal(describe(&arch_x86_64, text),
				    arena_printf(arena, "? u%d:[%ld+r%d+r%d*%d]", size, offset, X86_R8 - base,
						 X86_R12 - index, scale));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		elf_test(each_form_is_read),
		elf_test(random_addresses_keep_their_parts_after_any_neighbour),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
