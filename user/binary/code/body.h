/* A function's instructions, reduced to how control flows through them. */
#pragma once

#include <capstone/capstone.h>

#include "binary/elf/binary.h"

/* From FLOW_JUMP on, the next instruction does not follow. */
enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* conditional */
	FLOW_JUMP,
	FLOW_INDIRECT_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

struct instruction {
	uint64_t address;
	uint64_t target;    /* of a direct call, branch or jump; else 0 */
	uint64_t reference; /* an address that it computes or reads, where the instruction alone gives it; else 0 */
	enum flow flow;
	uint8_t size;
	bool reads_reference;
	bool is_padding;
};

struct body {
	uint64_t start, end;
	const char *name;		      /* NULL if only .eh_frame knows it */
	VEC(struct instruction) instructions; /* from `start`, as far as they can be decoded */
	/* They fill the body, every jump within it lands on one, and nothing treats a part of it as data. */
	bool is_sound;
};

bool code_decode(struct binary *file, uint64_t address, struct instruction *instruction);
/* capstone's view of an x86 instruction, until the next call of either function; or NULL. */
const cs_insn *code_decode_x86(struct binary *file, uint64_t address);
/* The registers that such an instruction writes, as bits for words of pt_regs. All bits if it writes another kind. */
uint64_t code_x86_written(struct binary *file, const cs_insn *instruction);

/* Decodes the function, or the part of one, that holds the address. False if its bounds are unknown. */
bool body_at(struct binary *file, uint64_t address, struct arena *arena, struct body *body);
/* The same for assembly with no .size: it ends at the first jump or return that no branch leads past. */
bool body_without_size(struct binary *file, uint64_t address, struct arena *arena, struct body *body);
bool body_holds(const struct body *body, uint64_t address);
/* The instruction that holds the address, or NULL. */
const struct instruction *body_instruction_at(const struct body *body, uint64_t address);
/* Whether an instruction of the body starts at the address. */
bool body_can_jump_to(const struct binary *file, const struct body *body, uint64_t address);
/* Whether the function has pushed anything by then. It cannot make a tail call until it has undone that. */
bool code_frame_is_up(struct binary *file, uint64_t address);
/* Whether the compiler split it from a function, as with the unlikely code that gcc names .cold. */
bool body_is_cold_part(struct binary *file, const struct body *body);
/* The start of what may be the body's cold part, which a jump table can lead to with no direct jump; or 0. */
uint64_t body_possible_cold_part(struct binary *file, const struct body *body);
/* Whether an indirect jump is a switch or a computed goto, and not a tail call. When in doubt it is not. */
bool body_jump_is_local(struct binary *file, const struct body *body, const struct instruction *jump);
