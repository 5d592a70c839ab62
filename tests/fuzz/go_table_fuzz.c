#include "fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/go/lines.h"
#include "binary/go/table.h"

#define BASE 0x1000

/* The input follows the headers of a file with one segment, and the start of a table's header. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct start {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		uint32_t magic, sizes;
	} start = {
		.header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_EXEC,
			    .e_machine = EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct start, segment),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 1 },
		.segment = { .p_type = PT_LOAD,
			     .p_flags = PF_X,
			     .p_vaddr = BASE,
			     .p_filesz = sizeof(start) + size,
			     .p_memsz = sizeof(start) + size },
		.magic = 0xfffffff0 + size % 2,
		.sizes = 0x08010000,
	};
	int fd = memfd_create("go", MFD_CLOEXEC);
	struct go_table table = { 0 };

	if (write(fd, &start, sizeof(start)) < 0 || write(fd, data, size) < 0)
		abort();
	struct binary *file = binary_adopt(fd, "go", "");

	if (!file)
		abort();
	go_table_read(file, BASE + offsetof(struct start, magic), &table);
	file->is_go = table.function_data_was_sought = true;
	file->go_table = &table;
	table.function_data = BASE;
	vec_each(function, &table.functions)
		go_lines_at(file, function->address + function->size / 2, &file->arena, &(source_line_list){ 0 });
	binary_close(file);
	return 0;
}
