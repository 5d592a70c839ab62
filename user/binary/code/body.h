/* A function's instructions, reduced to how control flows through them. */
#pragma once

#include "binary/elf/binary.h"

struct body {
	uint64_t start, end;
	const char *name;		      /* NULL if only .eh_frame knows it */
	VEC(struct instruction) instructions; /* from `start`, as far as they can be decoded */
	/* They fill the body, every jump within it lands on one, and nothing treats a part of it as data. */
	bool is_sound;
};

/* Finds only the bounds and the name of what body_at() would decode. */
bool body_bounds(struct binary *file, uint64_t address, struct body *body);
/* Decodes the function, or the part of one, that holds the address. False if its bounds are unknown. */
bool body_at(struct binary *file, uint64_t address, struct arena *arena, struct body *body);
/* The same for assembly with no .size: it ends at the first jump or return that no branch leads past. */
bool body_without_size(struct binary *file, uint64_t address, struct arena *arena, struct body *body);
bool body_holds(const struct body *body, uint64_t address);
/* The instruction that holds the address, or NULL. */
const struct instruction *body_instruction_at(const struct body *body, uint64_t address);
/* Whether an instruction of the body starts at the address. */
bool body_can_jump_to(const struct binary *file, const struct body *body, uint64_t address);
/* Whether the compiler split it from a function, as with the unlikely code that gcc names .cold. */
bool body_is_cold_part(struct binary *file, const struct body *body);
/* The start of what may be the function's next part, which a jump table can lead to with no direct jump; or 0. */
uint64_t body_possible_cold_part(struct binary *file, const struct body *body);

/* Fails for an address inside an instruction, or one that cannot be proven to start one. */
int code_check_instruction_start(struct binary *file, uint64_t address);
