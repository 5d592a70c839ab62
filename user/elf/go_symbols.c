#include "elf/go_symbols.h"

#include "elf/dynamic.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define FIRST_WORD_OFFSET 8

/* The header's pointer-sized words. Offsets count from the header. */
enum header_word {
	FUNCTION_COUNT = 0,
	TEXT_START = 2,
	NAMES_OFFSET = 3,
	FUNCTIONS_OFFSET = 7,
};

/* Rows are two words long, so the next one's start follows. */
struct function_row {
	uint32_t start, record_offset, next_start;
};

struct function_record {
	uint32_t start, name_offset;
};

static uint64_t header_word(struct elf_file *file, uint64_t table, enum header_word word)
{
	return elf_pointer_at(file, table + FIRST_WORD_OFFSET + word * elf_word_size(file));
}

void go_symbols_add(struct elf_file *file, symbol_list *symbols)
{
	GElf_Shdr section;
	uint32_t magic;

	if (!elf_section_named(file, ".gopclntab", &section) &&
	    !elf_section_named(file, ".data.rel.ro.gopclntab", &section))
		return;
	uint64_t table = section.sh_addr, text = header_word(file, table, TEXT_START);

	if (!elf_read(file, table, &magic, sizeof(magic)) || (magic != MAGIC_1_18 && magic != MAGIC_1_20) ||
	    !elf_is_code(file, text))
		return;
	uint64_t count = header_word(file, table, FUNCTION_COUNT),
		 names = table + header_word(file, table, NAMES_OFFSET);
	uint64_t rows = table + header_word(file, table, FUNCTIONS_OFFSET);
	struct function_row row;
	struct function_record record;

	for (uint64_t i = 0; i < count && elf_read(file, rows + i * 2 * sizeof(uint32_t), &row, sizeof(row)); i++) {
		if (!elf_read(file, rows + row.record_offset, &record, sizeof(record)) || record.start != row.start ||
		    row.next_start < row.start)
			return;
		const char *name = elf_string_at(file, names + record.name_offset);

		if (name && *name)
			vec_push(&file->arena, symbols,
				 (struct symbol){ arena_strndup(&file->arena, name, 4096), text + row.start,
						  row.next_start - row.start, .kind = SYMBOL_FUNCTION });
	}
}
