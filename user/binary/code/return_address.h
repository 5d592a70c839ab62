/* Finds the functions that a kernel return probe would disturb, as it replaces their return address on the stack. */
#pragma once

#include "binary/elf/binary.h"

/* Whether it reads its return address, as setjmp, vfork and dlsym do, or is entered without one, as _start is. */
bool code_needs_own_return_address(struct binary *file, uint64_t entry);

/* For a leaf: whether it stays on the stack that it was called on, and out of the kernel. */
bool code_keeps_to_its_stack(struct binary *file, uint64_t entry);
