/*
 * libdw finds the rules for an address, but does not tell the bounds of the record that holds them. Linkers write the
 * search table in one encoding and compilers the records in one; a record counts only if the two agree on its start.
 */
#include "binary/code/ranges.h"

#include <dwarf.h>
#include <string.h>

struct table_header {
	uint8_t version, pointer_encoding, count_encoding, row_encoding;
	int32_t eh_frame;
	uint32_t count;
};

struct table_row {
	int32_t start, record; /* from the header */
};

struct record {
	uint32_t length, common_record;
	int32_t start; /* from this field */
	uint32_t size;
};

static uint64_t table_address(const struct binary *file)
{
	const GElf_Phdr *segment = binary_segment_of_type(file, PT_GNU_EH_FRAME);

	return segment ? segment->p_vaddr : 0;
}

size_t code_range_count(const struct binary *file)
{
	uint64_t table = table_address(file);
	struct table_header header;

	if (!table || !binary_read(file, table, &header, sizeof(header)) || header.version != 1 ||
	    header.pointer_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) || header.count_encoding != DW_EH_PE_udata4 ||
	    header.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return 0;
	return header.count;
}

static bool read_record(const struct binary *file, uint64_t address, struct code_range *range)
{
	struct record record;

	if (!binary_read(file, address, &record, sizeof(record)) || !record.length || !record.common_record)
		return false;
	range->start = address + offsetof(struct record, start) + record.start;
	range->end = range->start + record.size;
	range->next_record = address + sizeof(record.length) + record.length;
	return true;
}

bool code_range_numbered(const struct binary *file, size_t index, struct code_range *range)
{
	uint64_t table = table_address(file);
	struct table_row row;

	return binary_read(file, table + sizeof(struct table_header) + index * sizeof(row), &row, sizeof(row)) &&
	       read_record(file, table + row.record, range) && range->start == table + row.start;
}

bool code_range_at(const struct binary *file, uint64_t address, struct code_range *range)
{
	size_t low = 0, high = code_range_count(file);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (!code_range_numbered(file, middle, range))
			return false;
		if (address < range->start)
			high = middle;
		else if (address >= range->end)
			low = middle + 1;
		else
			return true;
	}
	return false;
}

bool code_range_after(const struct binary *file, const struct code_range *range, struct code_range *next)
{
	struct code_range listed;

	return read_record(file, range->next_record, next) && code_range_at(file, next->start, &listed) &&
	       listed.next_record == next->next_record;
}

bool code_in_plt(const struct binary *file, uint64_t address)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (binary_section_named(file, names[i], &header) && address - header.sh_addr < header.sh_size)
			return true;
	return false;
}
