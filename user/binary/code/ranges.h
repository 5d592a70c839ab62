/* The bounds of functions as .eh_frame gives them, which stripping leaves. */
#pragma once

#include "binary/elf/binary.h"

struct code_range {
	uint64_t start, end;
	uint64_t next_record; /* the address in .eh_frame that follows this range's record */
};

/* How many ranges .eh_frame_hdr lists. They are in order of address. */
size_t code_range_count(const struct binary *file);
bool code_range_numbered(const struct binary *file, size_t index, struct code_range *range);
bool code_range_at(const struct binary *file, uint64_t address, struct code_range *range);
/* The range that the compiler wrote next, wherever the linker put its code. */
bool code_range_after(const struct binary *file, const struct code_range *range, struct code_range *next);

/* Whether the address is in one of the linker's stubs that lead to other files. */
bool code_in_plt(const struct binary *file, uint64_t address);
