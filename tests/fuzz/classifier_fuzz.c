#include "binary/bpf/classifier_code.h"
#include "binary/bpf/classifier_file.h"
#include "fuzz.h"

/* The input is an object, and then also the code that comes back from libbpf. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena arena = { 0 };
	size_t length = size / sizeof(struct bpf_insn);
	const struct bpf_insn *code = arena_copy(&arena, data, size);
	bool asks_about_task = false;

	classifier_file_parse("fuzz.o", data, size, &arena);
	if (classifier_code_check("fuzz.o", code, length, &asks_about_task) == 0)
		classifier_code_check_loops("fuzz.o", code, length);
	arena_free(&arena);
	return 0;
}
