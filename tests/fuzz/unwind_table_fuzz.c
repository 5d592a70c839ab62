#include "fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/unwind/table.h"

#define BASE 0x1000

/* The input is both the code of a file with one segment, and its .eh_frame_hdr, which leads to records in the same
 * bytes. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct start {
		Elf64_Ehdr header;
		Elf64_Phdr code, index;
	} start = {
		.header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_EXEC,
			    .e_machine = size % 4 ? EM_X86_64 : EM_AARCH64,
			    .e_version = EV_CURRENT,
			    .e_entry = BASE + sizeof(start),
			    .e_phoff = offsetof(struct start, code),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 2 },
		.code = { PT_LOAD, PF_X, sizeof(start), BASE + sizeof(start), .p_filesz = size, .p_memsz = size },
		.index = { PT_GNU_EH_FRAME, PF_R, sizeof(start), BASE + sizeof(start), .p_filesz = size,
			   .p_memsz = size },
	};
	int fd = memfd_create("code", MFD_CLOEXEC);
	struct unwind_rows rows = { 0 };

	if (write(fd, &start, sizeof(start)) < 0 || write(fd, data, size) < 0)
		abort();
	struct binary *file = binary_adopt(fd, "code", "");

	if (!file)
		abort();
	unwind_table_read(file, &rows);
	vec_each(row, &rows)
		if (!row->size || row->rule >= rows.rules.count || (row > rows.items && row[-1].start > row->start))
			abort();
	unwind_rows_free(&rows);
	binary_close(file);
	return 0;
}
