/* How the kernel treats an x86 instruction under a uprobe (arch/x86/kernel/uprobes.c), and what one changes. */
#pragma once

#include "arch/instruction.h"

/* struct instruction_set describes each of these. */
bool x86_is_emulated(const struct code_reader *code, uint64_t address);
bool x86_effects(const struct code_reader *code, uint64_t address, struct effects *effects);
bool x86_is_doubtful_for_uprobe(const struct code_reader *code, uint64_t address);
