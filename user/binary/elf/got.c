#include "binary/elf/got.h"

#include <stdlib.h>

#include "binary/elf/dynamic.h"

struct got_table {
	VEC(struct relocation) relocations; /* by address */
};

static int compare_relocations(const void *left, const void *right)
{
	uint64_t a = ((const struct relocation *)left)->address, b = ((const struct relocation *)right)->address;

	return (a > b) - (a < b);
}

static const struct relocation *relocation_at(struct binary *file, uint64_t slot)
{
	struct got_table *table = file->got;
	struct relocation next;

	if (!table) {
		table = arena_new(&file->arena, struct got_table);
		for (size_t cursor = 0; binary_next_relocation(file, &cursor, &next);)
			vec_push(&file->arena, &table->relocations, next);
		if (table->relocations.count)
			qsort(table->relocations.items, table->relocations.count, sizeof(next), compare_relocations);
		file->got = table;
	}
	size_t count = vec_count_up_to(&table->relocations, address, slot);
	const struct relocation *found = count ? &table->relocations.items[count - 1] : NULL;

	return found && found->address == slot ? found : NULL;
}

static struct slot_content symbol_content(struct binary *file, uint32_t index)
{
	GElf_Sym symbol;
	const char *name = raw_symbol_at(binary_dynamic_symbols(file), index, &symbol);

	if (!name)
		return (struct slot_content){ .kind = SLOT_UNKNOWN };
	bool is_own_function = symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC;

	return (struct slot_content){ SLOT_SYMBOL, name, is_own_function ? symbol.st_value : 0 };
}

struct slot_content got_slot_content(struct binary *file, uint64_t slot)
{
	const struct relocation *relocation = relocation_at(file, slot);
	uint64_t address = 0;

	if (relocation && relocation->symbol_index)
		return symbol_content(file, relocation->symbol_index);
	if (relocation)
		return (struct slot_content){ relocation->type == file->arch->relocations.irelative ? SLOT_IFUNC
												    : SLOT_ADDRESS,
					      .address = relocation->addend };
	if (!binary_read(file, slot, &address, binary_word_size(file)))
		return (struct slot_content){ .kind = SLOT_UNKNOWN };
	return (struct slot_content){ SLOT_ADDRESS, .address = address };
}

static bool section_holds(const struct binary *file, const char *name, uint64_t address)
{
	GElf_Shdr header;

	return binary_section_named(file, name, &header) && address - header.sh_addr < header.sh_size;
}

bool got_only_loader_writes(const struct binary *file, uint64_t slot)
{
	const GElf_Phdr *relro = binary_segment_of_type(file, PT_GNU_RELRO);

	return (relro && slot - relro->p_vaddr < relro->p_memsz) || section_holds(file, ".got.plt", slot) ||
	       section_holds(file, ".got", slot);
}

void got_ifunc_slots(struct binary *file, uint64_t resolver, struct arena *arena, address_list *slots)
{
	struct relocation relocation;

	for (size_t cursor = 0; binary_next_relocation(file, &cursor, &relocation);)
		if (relocation.type == file->arch->relocations.irelative && relocation.addend == resolver)
			vec_push(arena, slots, relocation.address);
}
