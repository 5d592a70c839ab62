/* The instruction set that x86-64 and i386 share. Its functions tell the two apart by their word size. */
#pragma once

#include "arch/instruction.h"

extern const struct instruction_set x86_instructions;
