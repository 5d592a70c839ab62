/* What x86 instructions do to the stack: see struct arch_unwinding. */
#pragma once

#include "arch/stack_step.h"

struct step_decoder *x86_open_step_decoder(const struct code_reader *code);
void x86_decode_step(struct step_decoder *decoder, uint64_t address, struct stack_step *step);
void x86_close_step_decoder(struct step_decoder *decoder);
