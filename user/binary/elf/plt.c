#include "binary/elf/plt.h"

#include <stdlib.h>
#include <string.h>

#include "binary/elf/dynamic.h"

/* How far into an entry its load of the slot can be: after endbr64 or bti, mold's index, and a bnd prefix. */
#define LONGEST_PREAMBLE 11
#define LONGEST_EPILOGUE 32
#define ARM64_PAGE_SIZE 4096

struct bound_slot {
	uint64_t slot, function;
};

/* Sorted by slot. */
struct plt_table {
	VEC(struct bound_slot) slots;
};

static int compare_slots(const void *left_item, const void *right_item)
{
	const struct bound_slot *left = left_item, *right = right_item;

	return (left->slot > right->slot) - (left->slot < right->slot);
}

static void list_slots(struct binary *file, struct plt_table *table)
{
	struct relocation relocation;
	GElf_Sym symbol;

	for (size_t cursor = 0; binary_next_relocation(file, &cursor, &relocation);)
		if (relocation.symbol_index &&
		    raw_symbol_at(binary_dynamic_symbols(file), relocation.symbol_index, &symbol) &&
		    symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			vec_push(&file->arena, &table->slots,
				 (struct bound_slot){ relocation.address, symbol.st_value });
	if (table->slots.count)
		qsort(table->slots.items, table->slots.count, sizeof(*table->slots.items), compare_slots);
}

static uint64_t function_in(struct binary *file, uint64_t slot)
{
	if (!file->plt) {
		file->plt = arena_new(&file->arena, struct plt_table);
		list_slots(file, file->plt);
	}
	size_t count = vec_count_up_to(&file->plt->slots, slot, slot);
	const struct bound_slot *found = count ? &file->plt->slots.items[count - 1] : NULL;

	return found && found->slot == slot ? found->function : 0;
}

/* A jump or call through `*SLOT(%rip)`; on i386 through `*SLOT`, or `*OFFSET(%ebx)` where %ebx points at the GOT. */
static uint64_t x86_slot_read_at(struct binary *file, uint64_t address)
{
	uint8_t code[6];
	int32_t offset;

	if (!binary_read(file, address, code, sizeof(code)) || code[0] != 0xff)
		return 0;
	bool is_absolute = code[1] == 0x25 || code[1] == 0x15, is_from_ebx = code[1] == 0xa3 || code[1] == 0x93;

	memcpy(&offset, code + 2, sizeof(offset));
	if (file->machine == MACHINE_X86_64)
		return is_absolute ? address + sizeof(code) + offset : 0;
	if (is_from_ebx)
		return binary_dynamic_value(file, DT_PLTGOT) + offset;
	return is_absolute ? (uint32_t)offset : 0;
}

/* `adrp xA, PAGE` and then `ldr xB, [xA, OFFSET]`. */
static uint64_t arm64_slot_read_at(const struct binary *file, uint64_t address)
{
	uint32_t code[2];

	if (address % sizeof(*code) || !binary_read(file, address, code, sizeof(code)) ||
	    (code[0] & 0x9f000000) != 0x90000000 || (code[1] & 0xffc00000) != 0xf9400000 ||
	    (code[0] & 0x1f) != (code[1] >> 5 & 0x1f))
		return 0;
	int64_t pages = (int64_t)((int32_t)(code[0] << 8) >> 13) * 4 + (code[0] >> 29 & 3);

	return address - address % ARM64_PAGE_SIZE + pages * ARM64_PAGE_SIZE +
	       (code[1] >> 10 & 0xfff) * sizeof(uint64_t);
}

uint64_t plt_stub_function(struct binary *file, uint64_t stub)
{
	for (uint64_t address = stub; address <= stub + LONGEST_PREAMBLE; address++) {
		uint64_t slot = file->machine == MACHINE_ARM64 ? arm64_slot_read_at(file, address)
							       : x86_slot_read_at(file, address);

		if (slot)
			return function_in(file, slot);
	}
	return 0;
}

uint64_t plt_indirect_function(struct binary *file, uint64_t branch)
{
	uint32_t code, load;

	if (file->machine != MACHINE_ARM64)
		return function_in(file, x86_slot_read_at(file, branch));
	if (!binary_read(file, branch, &code, sizeof(code)))
		return 0;
	/* Looks for the load that fills the branch's register. A tail call's epilogue comes in between. */
	for (uint64_t at = branch - sizeof(load); branch - at <= LONGEST_EPILOGUE; at -= sizeof(load))
		if (binary_read(file, at, &load, sizeof(load)) && (load & 0x1f) == (code >> 5 & 0x1f))
			return function_in(file, arm64_slot_read_at(file, at - sizeof(load)));
	return 0;
}
