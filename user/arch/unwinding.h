/* What it takes to unwind a machine's code where no call frame information describes it. */
#pragma once

#include "arch/stack_step.h"

struct arch_unwinding {
	uint8_t spare_register;				     /* DWARF's number for PK_FOLLOWED_SPARE */
	const struct signal_trampolines *signal_trampolines; /* or NULL */

	/* Code that has no bytes but these, and zeros, is the padding between functions. */
	const char *padding_bytes;

	/* These are NULL for a machine whose instructions we cannot follow. */
	struct step_decoder *(*open_decoder)(const struct code_reader *code);
	/* A byte that starts no instruction is given as a trap. */
	void (*decode)(struct step_decoder *decoder, uint64_t address, struct stack_step *step);
	void (*close_decoder)(struct step_decoder *decoder);
};

struct arch_unwinding arch_unwinding(const struct arch *arch);
