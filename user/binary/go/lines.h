/* The inlined calls, files and lines of Go code, from the runtime's own tables, which stripping leaves. */
#pragma once

#include "binary/elf/binary.h"
#include "binary/source_line.h"

/* Appends the lines of an instruction. False, with none, if it is not Go's. */
bool go_lines_at(struct binary *file, uint64_t address, struct arena *arena, source_line_list *lines);
