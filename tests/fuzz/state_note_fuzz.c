#include "binary/elf/state_note.h"
#include "fuzz.h"

/* This program stands for the annotated file, so that a thread-local's record has code to point into. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct arch *const arches[] = { &arch_x86_64, &arch_i386, &arch_arm64 };
	static struct binary *file;
	struct arena arena = { 0 };
	argument_list annotations = { 0 };

	if (!file)
		file = binary_open("/proc/self/exe");
	file->arch = arches[size % COUNT_OF(arches)];
	state_notes_parse(file, &(struct note_block){ data, size, file->header.e_entry }, 1, &arena, &annotations);
	arena_free(&arena);
	return 0;
}
