/* Go's tables that give a number for each instruction of a function: its frame's size, its line, and so on. */
#pragma once

#include "binary/go/table.h"

/* After go_pc_next(), the instructions from `start` up to `end` have `value`. */
struct go_pc_cursor {
	uint64_t start, end;
	int32_t value;
	const uint8_t *bytes;
	size_t left;
	uint8_t instruction_size;
	bool has_begun;
};

/* All zeros if it cannot be read. */
struct go_record go_record_of(const struct binary *file, const struct go_function *function);
/* `table` is one of the offsets in the function's record. */
struct go_pc_cursor go_pc_begin(struct binary *file, const struct go_function *function, uint32_t table);
bool go_pc_next(struct go_pc_cursor *cursor);
/* -1 where the table says nothing. */
int32_t go_pc_value(struct binary *file, const struct go_function *function, uint32_t table, uint64_t address);
