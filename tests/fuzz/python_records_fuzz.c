#include "fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "symbolize/python_stacks.h"

#define NATIVE_FRAMES 6

/* The first byte shapes a native stack. Then come records, as a pin's owner could write them, each after its size. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct modules modules = { .names.wants_places = true };
	struct python_stacks stacks = { .modules = &modules };
	struct frame frames[NATIVE_FRAMES];
	uint64_t id = 0;

	if (!size)
		return 0;
	for (size_t i = 0; i < NATIVE_FRAMES; i++)
		frames[i] = (struct frame){ "native", .kind = data[0] >> i & 1 ? FRAME_EVALUATOR : FRAME_NATIVE };
	for (size_t at = 1, length; at + sizeof(uint16_t) <= size; at += length) {
		length = data[at] | data[at + 1] << 8;
		at += sizeof(uint16_t);
		length = MIN(length, size - at);
		void *record = memcpy(malloc(length + !length), data + at, length);

		python_stacks_add(&stacks, record, length);
		memcpy(&id, record, MIN(length, sizeof(id)));
		free(record);
	}
	struct stack native = { frames, NATIVE_FRAMES, data[0] >> 6 & 1 };
	const struct stack *merged =
		python_stacks_merge(&stacks, &(struct native_stack){ &native, .starts_in_evaluator = data[0] >> 7 },
				    python_stacks_linked_to(&stacks, id) ?: id);

	for (size_t i = 0; i < merged->count; i++)
		if (!*merged->frames[i].function)
			abort();
	python_stacks_free(&stacks);
	modules_free(&modules);
	return 0;
}
