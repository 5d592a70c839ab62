/* Calls through the GOT: by way of a stub in the procedure linkage table (PLT) or, with -fno-plt, directly. */
#pragma once

#include "binary/elf/binary.h"

/* The GOT slot that the stub jumps through; or 0. */
uint64_t plt_stub_slot(struct binary *file, uint64_t stub);
/* The pointer that an indirect jump reads, if the instruction alone gives its address; else 0. */
uint64_t plt_jump_slot(const struct binary *file, const struct instruction *jump);
/*
 * Where a call or jump leads, looking through the PLT and the GOT to the file's own function, although another file may
 * override that one. 0 if it is unknown or in another file.
 */
uint64_t plt_destination(struct binary *file, const struct instruction *instruction);
