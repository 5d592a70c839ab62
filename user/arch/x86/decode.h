/* Decodes x86-64 and i386 instructions with capstone. One decoder is shared, so only one thread may call these. */
#pragma once

#include <capstone.h>

#include "arch/instruction.h"

/* capstone's view of an instruction, valid until the next one is decoded; or NULL. */
const cs_insn *x86_decode(const struct code_reader *code, uint64_t address);
/* Our own view. It also knows the size of some instructions that capstone does not. */
bool x86_decode_flow(const struct code_reader *code, uint64_t address, struct instruction *instruction);
/* A bit for each register that it writes, leaving out flags and xmm registers. All bits if it writes another kind. */
uint64_t x86_written_registers(const struct code_reader *code, const cs_insn *instruction);

/* These use no decoder, so any thread may call them. */
bool x86_is_jump(const cs_insn *decoded);
enum flow x86_flow_of(const cs_insn *decoded, bool is_direct);
/* Only the instructions that capstone may not know. */
bool x86_decode_rare(const struct code_reader *code, uint64_t address, struct instruction *instruction);
