/* One instruction of a file, as its machine's table describes it. */
#pragma once

#include "binary/elf/binary.h"

bool code_decode(const struct binary *file, uint64_t address, struct instruction *instruction);
/* False if the instruction is unknown, or the machine does not tell this. */
bool code_effects(const struct binary *file, uint64_t address, struct effects *effects);
/* Whether a uprobe on the instruction costs a single step, as the kernel does not emulate it. */
bool code_is_single_stepped(const struct binary *file, uint64_t address);
/* False if every kernel takes a uprobe on the instruction. */
bool code_is_doubtful_for_uprobe(const struct binary *file, uint64_t address);
/* Whether a return comes next, so that the stack is as it was at the function's entry. False if it is unknown. */
bool code_is_about_to_return(const struct binary *file, uint64_t address);
