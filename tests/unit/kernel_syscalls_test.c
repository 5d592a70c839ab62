/* Our table of system calls, against the one in the running kernel's memory. The host may hide that. */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "lang_support.h"
#include "sys/kernel/syscall_table.h"

#define METADATA " __syscall_meta__"
#define FEWEST_CALLS 280

/* The start of the kernel's struct syscall_metadata. The number is -1 if this machine lacks the call. */
struct metadata {
	uint64_t name;
	int number;
};

static struct metadata read_metadata(Elf *core, int descriptor, uint64_t address)
{
	struct metadata metadata = { 0 };
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(core, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			assert_int_equal(pread(descriptor, &metadata, sizeof(metadata),
					       (off_t)(segment.p_offset + address - segment.p_vaddr)),
					 sizeof(metadata));
	return metadata;
}

static void each_call_has_the_kernels_number(void **state)
{
	char line[1024];
	size_t checked = 0;

	(void)state;
	if (!getenv("PROBEKIT_GUEST"))
		skip();
	int descriptor = open("/proc/kcore", O_RDONLY);
	FILE *symbols = fopen("/proc/kallsyms", "r");

	elf_version(EV_CURRENT);
	Elf *core = elf_begin(descriptor, ELF_C_READ, NULL);

	assert_non_null(core);
	while (fgets(line, sizeof(line), symbols)) {
		char *name = strstr(line, METADATA);
		int number = name ? read_metadata(core, descriptor, strtoull(line, NULL, 16)).number : -1;

		line[strcspn(line, "\n")] = '\0';
		for (size_t i = 0; number >= 0 && i < syscall_count; i++) {
			if (syscall_table[i].number != number)
				continue;
			assert_string_equal(syscall_table[i].kernel_name, name + strlen(METADATA));
			checked++;
		}
	}
	elf_end(core);
	fclose(symbols);
	close(descriptor);
	/* Debian's 6.1 for arm64 lists no variables in /proc/kallsyms. */
	if (!checked)
		skip();
	assert_in_range(checked, FEWEST_CALLS, syscall_count);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(each_call_has_the_kernels_number) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
