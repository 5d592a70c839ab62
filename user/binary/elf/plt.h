/* Where a call through the PLT or the GOT leads, if the file itself defines the function. */
#pragma once

#include "binary/elf/binary.h"

/* The function that the PLT entry at `stub` leads to, unless another file overrides it; or 0. */
uint64_t plt_stub_function(struct binary *file, uint64_t stub);
/* The same for an indirect call or jump that takes its target straight from the GOT, as -fno-plt has them do. */
uint64_t plt_indirect_function(struct binary *file, uint64_t branch);
