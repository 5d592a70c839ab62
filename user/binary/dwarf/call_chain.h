/* The inlined calls, files and lines of an instruction, from DWARF. */
#pragma once

#include "base/hashmap.h"
#include "binary/elf/binary.h"
#include "binary/source_line.h"

/* The inlined calls in those functions of one file that have been looked at. A zeroed one is empty. */
struct inlined_calls {
	struct arena arena;
	struct hashmap by_function;
};

/*
 * Appends the lines of an instruction. False, with none, if DWARF does not describe it. Files and lines take a table
 * that is slow to read, so they are left out unless `wants_positions`.
 */
bool dwarf_lines_at(struct binary *file, struct inlined_calls *known, uint64_t address, bool wants_positions,
		    struct arena *arena, source_line_list *lines);
/* Before the file is closed. */
void inlined_calls_free(struct inlined_calls *known);
