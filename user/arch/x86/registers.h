/* The words of the kernel's struct pt_regs. An i386 program has x86-64's. */
#pragma once

enum x86_register {
	X86_R15,
	X86_R14,
	X86_R13,
	X86_R12,
	X86_BP,
	X86_BX,
	X86_R11,
	X86_R10,
	X86_R9,
	X86_R8,
	X86_AX,
	X86_CX,
	X86_DX,
	X86_SI,
	X86_DI,
	X86_IP = 16,
	X86_SP = 19,
};
