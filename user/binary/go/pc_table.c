/*
 * A table is a run of pairs of varints: a change of the value, in zig-zag form, and the number of instructions for
 * which the value then holds. A change of 0 ends it, except in the first pair. See step() in Go's runtime/symtab.go.
 */
#include "binary/go/pc_table.h"

struct go_record go_record_of(const struct binary *file, const struct go_function *function)
{
	struct go_record record = { 0 };

	binary_read(file, function->record, &record, sizeof(record));
	return record;
}

struct go_pc_cursor go_pc_begin(struct binary *file, const struct go_function *function, uint32_t table)
{
	const struct go_table *all = go_table_of(file);
	struct go_pc_cursor cursor = { .end = function->address,
				       .value = -1,
				       .instruction_size = all->instruction_size };

	cursor.bytes = table ? binary_bytes_at(file, all->pc_tables + table, &cursor.left) : NULL;
	if (!cursor.bytes)
		cursor.left = 0;
	return cursor;
}

static bool take_varint(struct go_pc_cursor *cursor, uint32_t *number)
{
	*number = 0;
	for (unsigned shift = 0; shift < 32 && cursor->left; shift += 7) {
		uint8_t byte = *cursor->bytes++;

		cursor->left--;
		*number |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

bool go_pc_next(struct go_pc_cursor *cursor)
{
	uint32_t change, length;

	if (!take_varint(cursor, &change) || (!change && cursor->has_begun) || !take_varint(cursor, &length))
		return false;
	cursor->has_begun = true;
	cursor->value = (int32_t)((uint32_t)cursor->value + (change & 1 ? ~(change >> 1) : change >> 1));
	cursor->start = cursor->end;
	cursor->end += (uint64_t)length * cursor->instruction_size;
	return true;
}

int32_t go_pc_value(struct binary *file, const struct go_function *function, uint32_t table, uint64_t address)
{
	for (struct go_pc_cursor cursor = go_pc_begin(file, function, table); go_pc_next(&cursor);)
		if (address < cursor.end)
			return cursor.value;
	return -1;
}
