#include "arch/arch.h"

#include "arch/native.h"

static const struct arch *const every_arch[] = { &arch_x86_64, &arch_i386, &arch_arm64 };

const struct arch *arch_of_elf(const Elf64_Ehdr *header)
{
	unsigned word_size = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;

	if (header->e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(every_arch); i++)
		if (every_arch[i]->elf_machine == header->e_machine && every_arch[i]->word_size == word_size)
			return every_arch[i];
	return NULL;
}

const struct arch *arch_native(void)
{
	return &NATIVE_ARCH;
}

const struct arch *arch_compat(void)
{
	return &COMPAT_ARCH;
}

uint8_t arch_register_from_dwarf(const struct arch *arch, unsigned dwarf_number)
{
	if (dwarf_number >= arch->dwarf.count)
		return NO_REGISTER;
	return arch->dwarf.words ? arch->dwarf.words[dwarf_number] : dwarf_number;
}

/* The loader pads the block so that its address, modulo its alignment, is what it was in the file. */
int64_t arch_tls_block_offset(const struct arch *arch, const Elf64_Phdr *block)
{
	uint64_t mask = block->p_align ? block->p_align - 1 : 0;

	if (arch->tls.variant == TLS_ABOVE_THREAD_POINTER)
		return (int64_t)(arch->tls.header_size + ((block->p_vaddr - arch->tls.header_size) & mask));
	uint64_t padding = -(block->p_vaddr + block->p_memsz) & mask;

	return (int64_t)(0 - block->p_memsz - padding);
}
