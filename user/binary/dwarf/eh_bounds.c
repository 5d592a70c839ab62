#include "binary/dwarf/eh_bounds.h"

#include <stdlib.h>

/* As compilers write it for every machine that we know: DW_EH_PE_pcrel | DW_EH_PE_sdata4. */
struct record {
	uint32_t length, common_record;
	int32_t start; /* from this field */
	uint32_t size;
};

static int compare_starts(const void *left, const void *right)
{
	uint64_t first = ((const struct code_range *)left)->start, second = ((const struct code_range *)right)->start;

	return (first > second) - (first < second);
}

static int compare_with_range(const void *address, const void *element)
{
	const struct code_range *range = element;

	return (*(const uint64_t *)address >= range->end) - (*(const uint64_t *)address < range->start);
}

static void list_ranges(const struct binary *file, struct function_bounds *known)
{
	struct record record;
	GElf_Shdr section;

	known->was_read = true;
	if (!binary_section_named(file, ".eh_frame", &section))
		return;
	for (uint64_t at = section.sh_addr;
	     at - section.sh_addr < section.sh_size && binary_read(file, at, &record, sizeof(record));
	     at += sizeof(record.length) + record.length) {
		uint64_t start = at + offsetof(struct record, start) + (uint64_t)(int64_t)record.start;

		/* A record in any other encoding would not lead to code. */
		if (record.length && record.common_record && record.size && binary_is_code(file, start) &&
		    binary_is_code(file, start + record.size - 1))
			vec_push(&known->arena, &known->ranges,
				 (struct code_range){ start, .end = start + record.size });
	}
	if (known->ranges.count)
		qsort(known->ranges.items, known->ranges.count, sizeof(struct code_range), compare_starts);
}

bool function_start_at(const struct binary *file, struct function_bounds *known, uint64_t address, uint64_t *start)
{
	struct code_range listed;
	const struct code_range *range = NULL;

	if (!known->was_read && !code_range_count(file))
		list_ranges(file, known);
	if (known->ranges.count)
		range = bsearch(&address, known->ranges.items, known->ranges.count, sizeof(*range), compare_with_range);
	else if (code_range_at(file, address, &listed))
		range = &listed;
	if (range)
		*start = range->start;
	return range != NULL;
}

void function_bounds_free(struct function_bounds *known)
{
	arena_free(&known->arena);
	*known = (struct function_bounds){ 0 };
}
