#include "base/own_pages.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* The first file is the program itself. Its code is left alone, as a debugger may have written there. */
static int release_constants(struct dl_phdr_info *program, size_t size __attribute__((unused)),
			     void *context __attribute__((unused)))
{
	uintptr_t page = (uintptr_t)getpagesize();

	for (int i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		uintptr_t start = program->dlpi_addr + segment->p_vaddr,
			  end = (start + segment->p_filesz) / page * page;

		start = roundup(start, page);
		if (segment->p_type == PT_LOAD && segment->p_flags == PF_R && start < end)
			madvise((void *)start, end - start, MADV_DONTNEED);
	}
	return 1;
}

void release_unused_pages(void)
{
	dl_iterate_phdr(release_constants, NULL);
	malloc_trim(0);
}
