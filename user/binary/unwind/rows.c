#include "binary/unwind/rows.h"

#include <stdlib.h>
#include <sys/param.h>

#define FIRST_CAPACITY 1024

static uint32_t index_of(struct unwind_rows *rows, const struct pk_unwind_rule *rule)
{
	void **slot = hashmap_slot(&rows->rule_indexes, rule, sizeof(*rule));

	if (!*slot) {
		*slot = arena_copy(&rows->arena, &(uint32_t){ (uint32_t)rows->rules.count }, sizeof(uint32_t));
		vec_push(&rows->arena, &rows->rules, *rule);
	}
	return *(const uint32_t *)*slot;
}

void unwind_rows_add(struct unwind_rows *rows, uint64_t start, uint64_t end, struct pk_unwind_rule rule)
{
	if (end <= start || end - start > INT32_MAX)
		return;
	struct unwind_row row = { start, (uint32_t)(end - start), index_of(rows, &rule) };
	struct unwind_row *last = rows->count ? &rows->items[rows->count - 1] : NULL;

	if (last && last->rule == row.rule && last->start + last->size == start && last->size <= INT32_MAX) {
		last->size += row.size;
		return;
	}
	/* An arena would keep each earlier copy, and the largest libraries have a million rows. */
	if (!rows->items || rows->count == rows->capacity) {
		rows->capacity = MAX(2 * rows->capacity, FIRST_CAPACITY);
		rows->items = xreallocarray(rows->items, rows->capacity, sizeof(row));
	}
	rows->items[rows->count++] = row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct unwind_row *a = left, *b = right;

	return ORDER_OF(a->start, b->start) ?: ORDER_OF(a->size, b->size);
}

void unwind_rows_sort(struct unwind_rows *rows)
{
	for (size_t i = 1; i < rows->count; i++) {
		if (rows->items[i].start < rows->items[i - 1].start) {
			qsort(rows->items, rows->count, sizeof(*rows->items), compare_rows);
			return;
		}
	}
}

const struct pk_unwind_rule *unwind_rows_find(const struct unwind_rows *rows, uint64_t address)
{
	size_t count = vec_count_up_to(rows, start, address);
	const struct unwind_row *row = count ? &rows->items[count - 1] : NULL;

	return row && address - row->start < row->size ? &rows->rules.items[row->rule] : NULL;
}

static void add_gaps(struct unwind_rows *rows, const struct binary *file, struct address_range code, range_list *gaps)
{
	size_t next = vec_count_up_to(rows, start, code.start), size;

	if (!binary_bytes_at(file, code.start, &size) || code.end < code.start)
		return;
	code.end = MIN(code.end, code.start + size);
	for (next -= next > 0; code.start < code.end; next++) {
		const struct unwind_row *row = next < rows->count ? &rows->items[next] : NULL;
		uint64_t gap_end = row ? MIN(row->start, code.end) : code.end;

		if (code.start < gap_end)
			vec_push(&rows->arena, gaps, (struct address_range){ code.start, gap_end });
		code.start = row ? MAX(code.start, row->start + row->size) : code.end;
	}
}

range_list unwind_rows_gaps(struct unwind_rows *rows, const struct binary *file)
{
	range_list gaps = { 0 };
	uint64_t covered = 0;

	unwind_rows_sort(rows);
	vec_each(section, &file->sections) {
		const GElf_Shdr *header = &section->header;

		if (header->sh_type != SHT_PROGBITS || !(header->sh_flags & SHF_EXECINSTR))
			continue;
		/* Sections that overlap could otherwise multiply the work. */
		covered += MIN(header->sh_size, (uint64_t)file->version.size);
		if (covered <= (uint64_t)file->version.size)
			add_gaps(rows, file,
				 (struct address_range){ header->sh_addr, header->sh_addr + header->sh_size }, &gaps);
	}
	vec_each(segment, &file->segments)
		if (!covered && segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			add_gaps(rows, file,
				 (struct address_range){ segment->p_vaddr, segment->p_vaddr + segment->p_filesz },
				 &gaps);
	return gaps;
}

void unwind_rows_free(struct unwind_rows *rows)
{
	free(rows->items);
	hashmap_free(&rows->rule_indexes);
	arena_free(&rows->arena);
	*rows = (struct unwind_rows){ 0 };
}

struct pk_saved saved_at(enum pk_saved_place place, int64_t offset)
{
	struct pk_saved saved = { (int32_t)place, (int32_t)offset };

	return saved.offset == offset ? saved : (struct pk_saved){ .place = PK_SAVED_LOST };
}

struct pk_unwind_rule rule_after_call(const struct arch *arch, uint8_t base, int32_t cfa_offset)
{
	uint8_t link_register = arch_register_from_dwarf(arch, arch->dwarf.return_address);

	return (struct pk_unwind_rule){ PK_RULE_ORDINARY, .base = base, .cfa_offset = cfa_offset,
					.return_address = arch->has_link_register
								  ? saved_at(PK_SAVED_IN_REGISTER, link_register)
								  : saved_at(PK_SAVED_AT_CFA, -arch->word_size) };
}
