/* What an x86 instruction does with the stack and the return address. */
#pragma once

#include "arch/instruction.h"

/* struct instruction_set describes each of these. */
struct frame_slot x86_stack_read(const struct code_reader *code, uint64_t address);
bool x86_keeps_to_stack(const struct code_reader *code, const struct instruction *instruction, struct frame_slot kept,
			bool precedes_return);
bool x86_is_about_to_return(const struct code_reader *code, uint64_t address);
