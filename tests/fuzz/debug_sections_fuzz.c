#include "fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/dwarf/supplement.h"
#include "binary/elf/symbols.h"

/* The input is a program with .gnu_debugdata, or with .debug_sup and the abbreviations that are rewritten for that. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("program", MFD_CLOEXEC);

	supplement_link_parse(data, size, &(struct supplement_link){ 0 });
	if (write(fd, data, size) < 0)
		abort();
	struct binary *file = binary_adopt(fd, "program", "");

	if (file) {
		binary_symbols(file);
		supplement_prepare(file, file);
	}
	binary_close(file);
	return 0;
}
