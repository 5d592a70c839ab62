#include "arch/unwinding.h"

#include "arch/x86/stack_steps.h"

#define X86_DWARF_BX 3
#define ARM64_DWARF_X19 19
#define ARM64_NOP "\x1f\x20\x03\xd5"
/* int3, and the nops of each length. */
#define X86_PADDING_BYTES "\xcc\x90\x66\x2e\x0f\x1f\x40\x44\x80\x84"
#define X86_64_SIGNAL_CONTEXT 40 /* uc_mcontext, in struct ucontext */
#define ARM64_SIGNAL_CONTEXT 312 /* uc_mcontext.regs, in struct rt_sigframe */
#define ARM64_DWARF_X16 16

/* mov $SYS_rt_sigreturn, %rax; syscall. musl and Go have no rules for it. */
static bool find_x86_64_signal_context(const struct code_reader *code, uint64_t address, int32_t *offset)
{
	static const uint8_t wide[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	static const uint8_t narrow[] = { 0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	uint8_t bytes[sizeof(wide)];

	*offset = X86_64_SIGNAL_CONTEXT;
	for (int done = -1; done < (int)sizeof(wide); done++)
		if (code_read(code, address - done, bytes, sizeof(bytes)) &&
		    (memcmp(bytes, wide, sizeof(wide)) == 0 ||
		     (done < (int)sizeof(narrow) && memcmp(bytes, narrow, sizeof(narrow)) == 0)))
			return true;
	return false;
}

/* mov x8, #SYS_rt_sigreturn; svc #0. The vDSO has no rules for it, on purpose. */
static bool find_arm64_signal_context(const struct code_reader *code, uint64_t address, int32_t *offset)
{
	static const uint32_t trampoline[] = { 0xd2801168, 0xd4000001 };
	uint32_t words[COUNT_OF(trampoline)];

	*offset = ARM64_SIGNAL_CONTEXT;
	for (int done = -1; done < (int)sizeof(trampoline); done++)
		if ((address - done) % sizeof(*words) == 0 && code_read(code, address - done, words, sizeof(words)) &&
		    memcmp(words, trampoline, sizeof(words)) == 0)
			return true;
	return false;
}

struct arch_unwinding arch_unwinding(const struct arch *arch)
{
	/* rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, and rip. */
	static const int32_t offsets[] = { 104, 96, 112, 88, 72, 64, 80, 120, 0, 8, 16, 24, 32, 40, 48, 56, 128 };
	static const struct signal_trampolines x86_64 = { find_x86_64_signal_context, offsets, COUNT_OF(offsets),
							  .pc = COUNT_OF(offsets) - 1 };
	/* x0 to x30 and sp, with the program counter in the place of x16. */
	static const int32_t arm64_offsets[] = { 0,   8,   16,	24,  32,  40,  48,  56,	 64,  72,  80,
						 88,  96,  104, 112, 120, 256, 136, 144, 152, 160, 168,
						 176, 184, 192, 200, 208, 216, 224, 232, 240, 248 };
	static const struct signal_trampolines arm64 = { find_arm64_signal_context, arm64_offsets,
							 COUNT_OF(arm64_offsets), .pc = ARM64_DWARF_X16 };

	if (arch == &arch_arm64)
		return (struct arch_unwinding){ ARM64_DWARF_X19, &arm64, .padding_bytes = ARM64_NOP };
	return (struct arch_unwinding){ X86_DWARF_BX,	   arch == &arch_x86_64 ? &x86_64 : arch->signal_trampolines,
					X86_PADDING_BYTES, x86_open_step_decoder,
					x86_decode_step,   x86_close_step_decoder };
}
