/* The layouts are those of pcHeader and moduledata in Go's runtime/symtab.go, and of _func in runtime/runtime2.go. */
#include "binary/go/table.h"

#include <string.h>
#include <sys/param.h>

#include "base/hashmap.h"
#include "binary/elf/dynamic.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FLAG_ASSEMBLY 4
#define MODULE_TEXT_WORD 22
#define MAX_NAME_LENGTH 16384 /* names can overlap, so longer ones could multiply the table's size */

struct header_start {
	uint32_t magic;
	uint8_t padding[2], instruction_size, word_size;
};

/* The pointer-sized words that follow it. Offsets count from the header. */
enum header_word {
	FUNCTION_COUNT = 0,
	TEXT_START = 2,
	NAMES_OFFSET = 3,
	UNITS_OFFSET = 4, /* where the names end */
	FILE_NAMES_OFFSET = 5,
	PC_TABLES_OFFSET = 6,
	FUNCTIONS_OFFSET = 7,
};

/* Rows are two words long, so the next one's start follows. */
struct function_row {
	uint32_t start, record_offset, next_start;
};

struct function_kind {
	uint8_t id, flags, unused[2];
};

struct function_record {
	struct go_record head;
	struct function_kind kinds[2]; /* from Go 1.20, a line number has the place of the first */
};

static uint64_t word_address(const struct binary *file, uint64_t header, enum header_word word)
{
	return header + sizeof(struct header_start) + (uint64_t)word * binary_word_size(file);
}

static uint64_t header_word(const struct binary *file, uint64_t header, enum header_word word)
{
	uint64_t value = 0;

	binary_read(file, word_address(file, header, word), &value, binary_word_size(file));
	return value;
}

/* 0 if no table starts there. */
static uint32_t magic_at(const struct binary *file, uint64_t header)
{
	struct header_start start;

	if (!binary_read(file, header, &start, sizeof(start)) ||
	    (start.magic != MAGIC_1_18 && start.magic != MAGIC_1_20) || start.padding[0] || start.padding[1] ||
	    start.word_size != binary_word_size(file))
		return 0;
	return start.magic;
}

/* Go 1.26 took it out of the header, so that the table needs no relocation, and gave the module data a section. */
static uint64_t find_text_start(struct binary *file, uint64_t header)
{
	GElf_Shdr module;

	if (binary_section_named(file, ".go.module", &module) && binary_pointer_at(file, module.sh_addr) == header)
		return binary_pointer_at(file, module.sh_addr + (uint64_t)MODULE_TEXT_WORD * binary_word_size(file));
	return binary_pointer_at(file, word_address(file, header, TEXT_START));
}

/* The wrappers' ID differs between versions, but is the highest in each. Every program has some. */
static void mark_wrappers(struct go_table *table)
{
	struct go_function *functions = table->functions.items;
	struct hashmap wrappers = { 0 };
	uint8_t highest = 1;

	for (size_t i = 0; i < table->functions.count; i++)
		highest = MAX(highest, functions[i].id);
	table->wrapper_id = highest;
	for (size_t i = 0; i < table->functions.count; i++) {
		functions[i].is_wrapper = functions[i].id == highest && !functions[i].is_assembly;
		if (functions[i].is_wrapper)
			*hashmap_slot(&wrappers, functions[i].name, strlen(functions[i].name)) = &functions[i];
	}
	vec_each(function, &table->functions) {
		struct go_function *wrapper = hashmap_get(&wrappers, function->name, strlen(function->name));

		if (wrapper && !function->is_wrapper)
			wrapper->wrapped = function;
	}
	hashmap_free(&wrappers);
}

static const char *copy_names(struct binary *file, uint64_t header, uint64_t *size)
{
	uint64_t start = header_word(file, header, NAMES_OFFSET), offset;

	*size = header_word(file, header, UNITS_OFFSET) - start;
	return binary_offset_of(file, header + start, &offset) ? binary_copy(file, offset, *size) : NULL;
}

static void note_header(const struct binary *file, uint64_t header, struct go_table *table)
{
	struct header_start start = { 0 };

	binary_read(file, header, &start, sizeof(start));
	table->header = header;
	table->instruction_size = start.instruction_size;
	table->has_start_lines = start.magic == MAGIC_1_20;
	table->units = header + header_word(file, header, UNITS_OFFSET);
	table->file_names = header + header_word(file, header, FILE_NAMES_OFFSET);
	table->pc_tables = header + header_word(file, header, PC_TABLES_OFFSET);
}

void go_table_read(struct binary *file, uint64_t address, struct go_table *table)
{
	uint32_t magic = magic_at(file, address);
	uint64_t text = magic ? find_text_start(file, address) : 0, count = header_word(file, address, FUNCTION_COUNT);
	uint64_t rows = address + header_word(file, address, FUNCTIONS_OFFSET);
	struct function_row row;
	struct function_record record;
	size_t rows_size;
	uint64_t names_size;
	const char *names = text && binary_is_code(file, text) ? copy_names(file, address, &names_size) : NULL;

	if (!names || !binary_bytes_at(file, rows, &rows_size) || count > rows_size / sizeof(record))
		return;
	table->names = names;
	table->names_size = names_size;
	note_header(file, address, table);
	table->functions.items = arena_array(&file->arena, count, sizeof(*table->functions.items));
	table->functions.capacity = count;
	for (uint64_t i = 0; i < count && binary_read(file, rows + i * 2 * sizeof(uint32_t), &row, sizeof(row)); i++) {
		size_t size = sizeof(record) - (magic == MAGIC_1_18 ? sizeof(*record.kinds) : 0);

		if (!binary_read(file, rows + row.record_offset, &record, size) || record.head.start != row.start ||
		    row.next_start < row.start)
			break;
		const char *name = record.head.name_offset < names_size ? names + record.head.name_offset : "";
		struct function_kind kind = record.kinds[magic == MAGIC_1_20];

		if (!*name || strnlen(name, MAX_NAME_LENGTH) == MAX_NAME_LENGTH || row.next_start == row.start)
			continue;
		vec_push(&file->arena, &table->functions,
			 (struct go_function){ text + row.start, row.next_start - row.start, name,
					       rows + row.record_offset, kind.id, kind.flags,
					       .is_assembly = kind.flags & FLAG_ASSEMBLY,
					       .is_foreign = !record.head.stack_sizes });
	}
	mark_wrappers(table);
}

/* Before Go 1.26, when a C linker makes a PIE or a library, it merges the table into .data.rel.ro. */
static void search_relocated_data(struct binary *file, struct go_table *table)
{
	GElf_Shdr section;
	size_t size;
	const uint8_t *bytes = binary_section_named(file, ".data.rel.ro", &section)
				       ? binary_bytes_at(file, section.sh_addr, &size)
				       : NULL;
	uint32_t word;

	for (size_t at = 0; bytes && at + sizeof(word) <= MIN(size, section.sh_size); at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		if ((word == MAGIC_1_18 || word == MAGIC_1_20) && magic_at(file, section.sh_addr + at)) {
			go_table_read(file, section.sh_addr + at, table);
			return;
		}
	}
}

const struct go_table *go_table_of(struct binary *file)
{
	GElf_Shdr section;

	if (file->go_table)
		return file->go_table;
	file->go_table = arena_new(&file->arena, struct go_table);
	if (binary_section_named(file, ".gopclntab", &section) ||
	    binary_section_named(file, ".data.rel.ro.gopclntab", &section))
		go_table_read(file, section.sh_addr, file->go_table);
	else if (file->is_go)
		search_relocated_data(file, file->go_table);
	return file->go_table;
}

const struct go_function *go_function_at(struct binary *file, uint64_t address)
{
	const struct go_table *table = go_table_of(file);
	size_t count = vec_count_up_to(&table->functions, address, address);
	const struct go_function *function = count ? &table->functions.items[count - 1] : NULL;

	return function && address - function->address < function->size ? function : NULL;
}
