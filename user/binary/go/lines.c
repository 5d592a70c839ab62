/*
 * A function has an array of the calls that were inlined in it, and a table that gives each instruction its index
 * there. Each call names an instruction that has the position of the call itself, and so leads to its own caller.
 * The layouts are those of inlinedCall in Go's runtime/symtabinl.go, and of moduledata in runtime/symtab.go.
 */
#include "binary/go/lines.h"

#include <string.h>
#include <sys/param.h>

#include "binary/elf/dynamic.h"
#include "binary/go/pc_table.h"

#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define NO_OFFSET UINT32_MAX
#define MAX_INLINE_DEPTH 64

/* Words of the module data. Go 1.20 added two before `gofunc`. */
#define MODULE_UNITS_WORD 4
#define MODULE_GOFUNC_WORD_1_18 38
#define MODULE_GOFUNC_WORD_1_20 40

struct inlined_call_1_18 {
	int16_t parent;
	uint8_t id, unused;
	uint32_t file, line, name_offset, parent_pc;
};

struct inlined_call {
	uint8_t id, unused[3];
	uint32_t name_offset, parent_pc, start_line;
};

static uint64_t module_word(struct binary *file, uint64_t module, unsigned word)
{
	return binary_pointer_at(file, module + (uint64_t)word * binary_word_size(file));
}

static bool is_module_data(struct binary *file, const struct go_table *table, uint64_t address)
{
	return module_word(file, address, MODULE_UNITS_WORD) == table->units;
}

/* It starts with a pointer to the table's header. Before Go 1.26 it has no section of its own. */
static uint64_t find_module_data(struct binary *file, const struct go_table *table)
{
	unsigned word_size = binary_word_size(file);
	struct relocation relocation;
	GElf_Shdr section;
	size_t size = 0;

	if (binary_section_named(file, ".go.module", &section))
		return section.sh_addr;
	for (size_t cursor = 0; binary_next_relocation(file, &cursor, &relocation);)
		if (relocation.addend == table->header && is_module_data(file, table, relocation.address))
			return relocation.address;
	const uint8_t *bytes = binary_section_named(file, ".noptrdata", &section)
				       ? binary_bytes_at(file, section.sh_addr, &size)
				       : NULL;

	for (size_t at = 0; bytes && at + word_size <= MIN(size, section.sh_size); at += word_size)
		if (!memcmp(bytes + at, &table->header, word_size) && is_module_data(file, table, section.sh_addr + at))
			return section.sh_addr + at;
	return 0;
}

static uint64_t function_data_of(struct binary *file)
{
	struct go_table *table = file->go_table;

	if (!table->function_data_was_sought) {
		uint64_t module = find_module_data(file, table);
		unsigned word = table->has_start_lines ? MODULE_GOFUNC_WORD_1_20 : MODULE_GOFUNC_WORD_1_18;

		table->function_data = module ? module_word(file, module, word) : 0;
		table->function_data_was_sought = true;
	}
	return table->function_data;
}

struct inline_tree {
	uint64_t calls;	  /* the array's address; 0 if there is none */
	uint32_t indexes; /* the table */
};

/* After the record come the offsets of its further tables, and then those of its data. A byte counts the latter. */
static struct inline_tree find_tree(struct binary *file, const struct go_function *function,
				    const struct go_record *record)
{
	uint64_t tables = function->record + sizeof(*record) + sizeof(uint32_t) * (1 + file->go_table->has_start_lines);
	uint64_t data = tables + (uint64_t)record->pc_table_count * sizeof(uint32_t);
	uint32_t indexes, offset;
	uint8_t data_count;

	if (record->pc_table_count <= PCDATA_INLINE_INDEX || !binary_read(file, tables - 1, &data_count, 1) ||
	    data_count <= FUNCDATA_INLINE_TREE ||
	    !binary_read(file, tables + PCDATA_INLINE_INDEX * sizeof(indexes), &indexes, sizeof(indexes)) ||
	    !binary_read(file, data + FUNCDATA_INLINE_TREE * sizeof(offset), &offset, sizeof(offset)) ||
	    offset == NO_OFFSET || !function_data_of(file))
		return (struct inline_tree){ 0 };
	return (struct inline_tree){ function_data_of(file) + offset, indexes };
}

static bool read_call(const struct binary *file, uint64_t calls, uint32_t index, struct inlined_call *call)
{
	struct inlined_call_1_18 old;

	if (file->go_table->has_start_lines)
		return binary_read(file, calls + index * sizeof(*call), call, sizeof(*call));
	if (!binary_read(file, calls + index * sizeof(old), &old, sizeof(old)))
		return false;
	*call = (struct inlined_call){ old.id, .name_offset = old.name_offset, .parent_pc = old.parent_pc };
	return true;
}

static bool starts_name(const struct go_table *table, uint32_t offset)
{
	return offset < table->names_size && table->names[offset] && (!offset || !table->names[offset - 1]);
}

static struct source_line position_at(struct binary *file, const struct go_function *function,
				      const struct go_record *record, uint64_t address)
{
	const struct go_table *table = file->go_table;
	int32_t number = go_pc_value(file, function, record->files, address);
	int32_t line = go_pc_value(file, function, record->lines, address);
	uint32_t offset;

	if (number < 0 || line < 0 ||
	    !binary_read(file, table->units + ((uint64_t)record->first_file + (uint32_t)number) * sizeof(offset),
			 &offset, sizeof(offset)) ||
	    offset == NO_OFFSET)
		return (struct source_line){ 0 };
	return (struct source_line){ .file = binary_string_at(file, table->file_names + offset), (uint32_t)line };
}

bool go_lines_at(struct binary *file, uint64_t address, struct arena *arena, source_line_list *lines)
{
	const struct go_function *function = file->is_go ? go_function_at(file, address) : NULL;

	if (!function || function->is_foreign)
		return false;
	const struct go_table *table = file->go_table;
	struct go_record record = go_record_of(file, function);
	struct inline_tree tree = find_tree(file, function, &record);
	size_t first = lines->count;

	for (unsigned depth = 0; depth < MAX_INLINE_DEPTH; depth++) {
		int32_t index = go_pc_value(file, function, tree.indexes, address);
		struct source_line line = position_at(file, function, &record, address);
		struct inlined_call call;

		if (index < 0) {
			vec_push(arena, lines, line);
			return true;
		}
		if (!read_call(file, tree.calls, (uint32_t)index, &call) || !starts_name(table, call.name_offset) ||
		    call.parent_pc >= function->size)
			break;
		line.function = table->names + call.name_offset;
		/* Go's own tracebacks leave out the wrappers that the compiler made. */
		if (call.id != table->wrapper_id)
			vec_push(arena, lines, line);
		address = function->address + call.parent_pc;
	}
	/* The tables make no sense, as they may in a later Go. A part of the chain would give a false caller. */
	lines->count = first;
	vec_push(arena, lines, (struct source_line){ 0 });
	return true;
}
