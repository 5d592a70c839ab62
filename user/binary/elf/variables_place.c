/*
 * An executable's thread-locals lie at a fixed distance from the thread pointer. A library's are wherever the dynamic
 * loader put its block, which it records in the GOT slots that the library's own code uses. Any one such slot locates
 * the whole block.
 */
#include "binary/elf/variables_place.h"

#include "base/text.h"
#include "binary/elf/dynamic.h"

struct location variable_in_thread(const struct binary *file, enum location_base relative_to, uint64_t got_address,
				   int64_t offset)
{
	return (struct location){ .kind = LOCATION_MEMORY,
				  .relative_to = relative_to,
				  .base = NO_REGISTER,
				  .index = NO_REGISTER,
				  .address_is_32_bit = binary_word_size(file) == 4,
				  .offset = offset,
				  .got_address = got_address,
				  .text = "thread-local" };
}

struct location variable_at_address(const struct binary *file, uint64_t address)
{
	struct location location = variable_in_thread(file, BASE_FILE, 0, (int64_t)address);

	location.text = "global";
	return location;
}

/* Higher is better, and 0 is no use. An exported symbol may be bound to another file, so a neighbour's slot is last. */
static int usefulness(const struct binary *file, const struct relocation *relocation, const GElf_Sym *symbol,
		      uint64_t offset)
{
	bool gives_offset = relocation->type == file->arch->relocations.tls_offset;

	if (!gives_offset && relocation->type != file->arch->relocations.tls_module &&
	    relocation->type != file->arch->relocations.tls_descriptor)
		return 0;
	if (!relocation->symbol_index)
		return 3 + gives_offset;
	if (symbol->st_shndx == SHN_UNDEF)
		return 0;
	return (symbol->st_value == offset ? 5 : 1) + gives_offset;
}

static bool uses_musl(struct binary *file)
{
	vec_each(name, binary_needed(file))
		if (text_equals(*name, "libc.so") || text_starts_with(*name, "libc.musl-"))
			return true;
	return false;
}

static struct location by_slot(struct binary *file, const struct relocation *slot, uint64_t offset)
{
	bool is_descriptor = slot->type == file->arch->relocations.tls_descriptor;
	struct location location = variable_in_thread(file, is_descriptor ? BASE_TLS_DESCRIPTOR : BASE_TLS_GOT_OFFSET,
						      slot->address, (int64_t)(offset - slot->addend));

	if (slot->type == file->arch->relocations.tls_module)
		location = variable_in_thread(file, BASE_TLS_GOT_MODULE, slot->address, (int64_t)offset);
	location.uses_musl = uses_musl(file);
	return location;
}

static struct location in_library(struct binary *file, uint64_t offset)
{
	struct relocation relocation, best = { 0 };
	int best_score = 0;

	for (size_t cursor = 0; binary_next_relocation(file, &cursor, &relocation);) {
		GElf_Sym symbol = { 0 };

		if (relocation.symbol_index &&
		    !raw_symbol_at(binary_dynamic_symbols(file), relocation.symbol_index, &symbol))
			continue;
		int score = usefulness(file, &relocation, &symbol, offset);

		if (score > best_score) {
			best_score = score;
			best = relocation;
			/* i386 keeps a descriptor's addend in its second word. */
			if (best.type == file->arch->relocations.tls_descriptor &&
			    !file->arch->relocations.have_addends)
				binary_read(file, best.address + sizeof(uint32_t), &best.addend, sizeof(uint32_t));
			best.addend += symbol.st_value;
		}
	}
	if (!best_score)
		return location_unavailable("the library has no GOT slot that locates its thread-locals");
	return by_slot(file, &best, offset);
}

struct location variable_in_tls_block(struct binary *file, uint64_t offset)
{
	const GElf_Phdr *block = binary_segment_of_type(file, PT_TLS);

	if (!block)
		return location_unavailable("the file has no TLS segment");
	if (binary_is_library(file))
		return in_library(file, offset);
	return variable_in_thread(file, BASE_THREAD, 0, (int64_t)(arch_tls_block_offset(file->arch, block) + offset));
}
