/*
 * libdw gives the rule at an address, and where it ends, but cannot list a file's rules. So the bounds of each record
 * (FDE) are read here, and libdw is asked for one rule after another within them.
 */
#include "binary/unwind/cfi_rows.h"

#include <stdlib.h>
#include <sys/param.h>

#include "binary/code/ranges.h"
#include "binary/unwind/cfi_rule.h"

/* libdw runs a record from its start for each rule, so the time grows with the square of this. */
#define MAX_RULES_PER_RECORD 8192
/* The most bytes for which a rule that depends on the address is worked out: a PLT of 65,536 entries. */
#define MAX_STEPPED_BYTES (1U << 20)

struct reading {
	Dwarf_CFI *cfi;
	const struct code_reader *code;
	struct unwind_rows *rows;
	uint64_t stepped_bytes;
};

/* A handler returns to its trampoline's first byte, and so looks up the byte before. glibc's record has that already.
 */
static bool lacks_byte_before(const struct code_reader *code, uint64_t start)
{
	return code->arch->instructions->is_nop(code, start - 1) && !code->arch->instructions->is_nop(code, start);
}

static void add_frame(struct reading *reading, Dwarf_Frame *frame, uint64_t start, uint64_t end)
{
	bool uses_address;
	struct pk_unwind_rule rule = cfi_rule_of(frame, reading->code->arch, start, &uses_address);

	if ((rule.flags & PK_RULE_IS_SIGNAL_FRAME) && lacks_byte_before(reading->code, start))
		start--;
	if (!uses_address || end - start > MAX_STEPPED_BYTES - reading->stepped_bytes) {
		unwind_rows_add(reading->rows, start, end, uses_address ? rule_of_kind(PK_RULE_NEEDS_COPY) : rule);
		return;
	}
	reading->stepped_bytes += end - start;
	for (uint64_t address = start; address < end; address++)
		unwind_rows_add(reading->rows, address, address + 1,
				cfi_rule_of(frame, reading->code->arch, address, &uses_address));
}

static void add_record(struct reading *reading, uint64_t start, uint64_t end)
{
	for (unsigned count = 0; start < end; count++) {
		Dwarf_Frame *frame;
		Dwarf_Addr next = 0;

		if (count == MAX_RULES_PER_RECORD) {
			unwind_rows_add(reading->rows, start, end, rule_of_kind(PK_RULE_NEEDS_COPY));
			return;
		}
		if (dwarf_cfi_addrframe(reading->cfi, start, &frame))
			return;
		dwarf_frame_info(frame, NULL, &next, NULL);
		next = next > start ? MIN(next, end) : end;
		add_frame(reading, frame, start, next);
		free(frame);
		start = next;
	}
}

/* .eh_frame has 32-bit numbers, of which the start counts from its own place. .debug_frame has plain words. */
static bool read_bounds(const Dwarf_FDE *record, const Elf_Data *data, const GElf_Shdr *eh_frame, unsigned word_size,
			struct address_range *bounds)
{
	size_t size = eh_frame ? sizeof(int32_t) : word_size;
	uint64_t start = 0, length = 0;

	if ((size_t)(record->end - record->start) < 2 * size)
		return false;
	memcpy(&start, record->start, size);
	memcpy(&length, record->start + size, size);
	if (eh_frame)
		start = eh_frame->sh_addr + (uint64_t)(record->start - (const uint8_t *)data->d_buf) + (int32_t)start;
	*bounds = (struct address_range){ start, start + length };
	return true;
}

static bool is_in_gap(const range_list *gaps, uint64_t address)
{
	size_t count = vec_count_up_to(gaps, start, address);

	return count && address < gaps->items[count - 1].end;
}

/* `eh_frame` is the section's header, or NULL for .debug_frame, which is then read only for `gaps`. */
static void add_section(struct reading *reading, const struct binary *file, Elf_Scn *section, const GElf_Shdr *eh_frame,
			const range_list *gaps)
{
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	struct address_range bounds;
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off offset = 0, next; data && data->d_buf; offset = next) {
		if (dwarf_next_cfi(file->header.e_ident, data, eh_frame != NULL, offset, &next, &entry) ||
		    next <= offset)
			return;
		if (!dwarf_cfi_cie_p(&entry) &&
		    read_bounds(&entry.fde, data, eh_frame, binary_word_size(file), &bounds) &&
		    (eh_frame || is_in_gap(gaps, bounds.start)))
			add_record(reading, bounds.start, bounds.end);
	}
}

void cfi_rows_from_eh_frame(struct binary *file, struct unwind_rows *rows)
{
	struct reading reading = { dwarf_getcfi_elf(file->elf), &file->code, .rows = rows };
	size_t count = MIN(code_range_count(file), (size_t)file->version.size / sizeof(uint64_t));
	struct code_range range;
	GElf_Shdr header;

	if (!reading.cfi)
		return;
	for (size_t i = 0; i < count; i++)
		if (code_range_numbered(file, i, &range))
			add_record(&reading, range.start, range.end);
	/* A static program may have no index. */
	if (!count)
		add_section(&reading, file, binary_section_named(file, ".eh_frame", &header), &header, NULL);
	dwarf_cfi_end(reading.cfi);
}

static Elf_Scn *debug_frame_section(const struct binary *file)
{
	GElf_Shdr header;

	return binary_section_named(file, ".debug_frame", &header)
		       ?: binary_section_named(file, ".zdebug_frame", &header);
}

bool cfi_has_debug_frame(const struct binary *file)
{
	return file && debug_frame_section(file);
}

void cfi_rows_from_debug_frame(const struct binary *holder, const range_list *gaps, struct unwind_rows *rows)
{
	/* This also inflates the section. */
	Dwarf *dwarf = dwarf_begin_elf(holder->elf, DWARF_C_READ, NULL);
	struct reading reading = { dwarf ? dwarf_getcfi(dwarf) : NULL, &holder->code, .rows = rows };

	if (reading.cfi)
		add_section(&reading, holder, debug_frame_section(holder), NULL, gaps);
	dwarf_end(dwarf);
}
