/*
 * Follows the branches and calls of an x86 IFUNC resolver. The only values that need tracking are constant addresses:
 * i386 keeps its GOT's in a register.
 */
#pragma once

#include "arch/instruction.h"

/* struct instruction_set describes each of these. */
void x86_follow_resolver(const struct code_reader *code, uint64_t resolver, const struct resolver_visitor *visitor);
