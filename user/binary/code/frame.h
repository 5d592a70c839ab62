/* Where a function keeps its return address and its caller's frame pointer, from its call frame information. */
#pragma once

#include "binary/elf/binary.h"

struct frame_layout {
	struct frame_slot return_address, caller_frame_pointer;
};

/* The frame just before the instruction at `address` runs. */
struct frame_layout code_frame_at(struct binary *file, uint64_t address);
/* Whether the function has pushed anything by then. It cannot make a tail call until it has undone that. */
bool code_frame_is_up(struct binary *file, uint64_t address);
/* Whether the symbol is for code that was split from a function: a cold part, or one of clang's basic block sections.
 */
bool code_names_a_part(const char *symbol);
