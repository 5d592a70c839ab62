/* arm64 instructions. Each is one word, so masks decode them, also the authenticated branches that capstone 4 lacks. */
#pragma once

#include "arch/instruction.h"

extern const struct instruction_set arm64_instructions;

/* The address that `adrp xA, PAGE`, at `address`, and then `ldr xB, [xA, OFFSET]` load from. */
uint64_t arm64_page_load_address(uint64_t address, uint32_t adrp, uint32_t ldr);
