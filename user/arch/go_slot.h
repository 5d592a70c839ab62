/* Where Go's runtime keeps each thread's running `g`. The linker chooses that, so it is read from the runtime's code.
 */
#pragma once

#include "arch/arch.h"

#define GO_SLOT_CODE_SIZE 48

struct go_slot_reader {
	const char *function; /* a short one in assembly, which starts by loading the slot */
	/* Gives BASE_NONE for code that it does not know. */
	struct tls_offset_load (*read)(const uint8_t code[GO_SLOT_CODE_SIZE], uint64_t address);
	bool needs_cgo; /* without which there is no slot, and `g` never leaves its register */
};

/* NULL for a machine whose goroutines we cannot follow. */
const struct go_slot_reader *arch_go_slot_reader(const struct arch *arch);
