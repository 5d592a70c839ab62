/* Where x86 jumps lead: through jump tables, and through the GOT. */
#pragma once

#include "arch/instruction.h"

/* struct instruction_set describes each of these. */
struct jump_evidence x86_examine_jump(const struct code_reader *code, const struct jump_context *context);
uint64_t x86_likely_slot(const struct code_reader *code, const struct instruction *branch, uint64_t got);
uint64_t x86_certain_slot(const struct code_reader *code, const struct instruction *branch);
uint64_t x86_stub_slot(const struct code_reader *code, uint64_t stub, uint64_t got);
