/* Registers are numbered by their word in the kernel's struct pt_regs. An i386 program has x86-64's. */
#pragma once

#include "base/location.h"
#include "binary/elf/binary.h"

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

/* x0 to x30 are words 0 to 30. */
enum arm64_register {
	ARM64_FP = 29,
	ARM64_LR,
	ARM64_SP,
	ARM64_PC,
};

/* NO_REGISTER for one that a probe cannot see, such as a vector register. */
uint8_t register_from_dwarf(enum machine machine, unsigned dwarf_number);
