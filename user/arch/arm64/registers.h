/* The words of the kernel's struct pt_regs. */
#pragma once

/* x0 to x30 are words 0 to 30. */
enum arm64_register {
	ARM64_FP = 29,
	ARM64_LR,
	ARM64_SP,
	ARM64_PC,
};
