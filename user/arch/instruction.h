/* Machine instructions: what we want to know of them on any machine, and the functions of a machine that tell it. */
#pragma once

#include <string.h>

#include "arch/arch.h"

/* Gives the functions below a file's bytes, by link-time address. */
struct code_reader {
	const struct arch *arch;
	const void *file;
	/* The bytes from `address` to the end of their segment, or NULL. */
	const uint8_t *(*bytes_at)(const void *file, uint64_t address, size_t *size);
};

/* Copies exactly `size` bytes. */
static inline bool code_read(const struct code_reader *code, uint64_t address, void *out, size_t size)
{
	size_t available;
	const uint8_t *bytes = code->bytes_at(code->file, address, &available);

	if (!bytes || available < size)
		return false;
	memcpy(out, bytes, size);
	return true;
}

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
	bool stores; /* to memory, by way of another register than the stack pointer; a rare form may be missed */
};

/* What decides whether a probe can be moved past an instruction. */
struct effects {
	uint8_t size;
	bool is_emulated;
	bool changes_only_registers; /* and cannot fault, if what it loads is mapped */
	bool loads;		     /* from `load_address` */
	bool is_quick;		     /* it takes nanoseconds, unless it faults */
	uint32_t stack_reserved;     /* N, if all that it does is lower the stack pointer by N */
	uint64_t load_address;
	uint64_t
		written; /* a bit for each register, and all bits for one that has no number; 0 with `stack_reserved` */
};

enum frame_place {
	FRAME_UNKNOWN,
	FRAME_IN_REGISTER, /* still in the frame pointer, or in the link register */
	FRAME_AT_SP,	   /* in memory, at the stack pointer plus `offset` */
	FRAME_AT_FP,	   /* in memory, at the frame pointer plus `offset` */
};

struct frame_slot {
	enum frame_place place;
	int32_t offset;
};

/* An indirect jump, in the array of its function's instructions that starts at `first`. */
struct jump_context {
	const struct instruction *first, *jump;
	uint64_t function_start, function_end;
};

/* How many instructions may lie between the load of a jump table's address or entry and its use. */
#define JUMP_LOOKBACK 8

static inline const struct instruction *jump_lookback(const struct jump_context *context, const struct instruction *use)
{
	return use - context->first > JUMP_LOOKBACK ? use - JUMP_LOOKBACK : context->first;
}

/* Whether the instruction computes the address of a label in the function. */
static inline bool instruction_takes_label(const struct instruction *at, const struct jump_context *context)
{
	return !at->reads_reference && at->reference > context->function_start && at->reference < context->function_end;
}

/* What the instructions say about where an indirect jump leads. */
struct jump_evidence {
	bool is_local;		   /* it stays in the function */
	bool is_local_if_in_frame; /* it does if the function's frame is still on the stack */
	bool reads_table;	   /* it does if `table` holds labels */
	uint64_t table;
};

/* How to search undecoded bytes for jumps. */
struct jump_patterns {
	/* Where these bytes would lead if they were a jump; else 0. `longest` of them can be read. */
	uint64_t (*apparent_target)(const uint8_t *bytes, uint64_t address);
	uint8_t longest;
	uint8_t short_reach;	     /* how far the short jumps go */
	uint8_t long_first_bytes[2]; /* each of the others starts with one of these */
};

/* Is told what an IFUNC's resolver does. */
struct resolver_visitor {
	void *context;
	bool has_fixed_addresses; /* the file is not position-independent, so a constant may be an address */
	void (*takes_address)(void *context, uint64_t address);
	void (*loads_pointer)(void *context, uint64_t address, bool is_indexed);
	bool (*is_same_function)(void *context, uint64_t address, uint64_t other);
	void (*returns_loaded_pointer)(void *context); /* from a place that only the running program knows */
};

/* Signal trampolines that have no call frame information. */
struct signal_trampolines {
	/* If the address is in one, or just before one, gives the offset of struct sigcontext from the stack pointer.
	 */
	bool (*find_context)(const struct code_reader *code, uint64_t address, int32_t *offset);
	const int32_t *register_offsets; /* in that struct, by DWARF number */
	uint8_t count;
	/* The number whose offset is the program counter's. With a link register it is a scratch one, as both matter.
	 */
	uint8_t pc;
};

struct instruction_set {
	/* If so, data among the code cannot shift the instructions after it. */
	bool has_fixed_size;
	/* Whether to allow for assembly that runs off the end of a function and into the next. */
	bool may_fall_through;
	/* The first byte of an instruction that a jump may land just after; or 0. */
	uint8_t skippable_prefix;

	bool (*decode)(const struct code_reader *code, uint64_t address, struct instruction *instruction);
	bool (*is_nop)(const struct code_reader *code, uint64_t address);
	/* Whether the kernel emulates it under a uprobe. It single-steps the rest. */
	bool (*is_emulated)(const struct code_reader *code, uint64_t address);
	struct jump_evidence (*examine_jump)(const struct code_reader *code, const struct jump_context *context);
	/* False if it may enter the kernel, switch stacks or touch the return address. */
	bool (*keeps_to_stack)(const struct code_reader *code, const struct instruction *instruction,
			       struct frame_slot return_address, bool precedes_return);

	/* These give the address of the pointer that code jumps through, or 0. `got` is the file's DT_PLTGOT. */
	uint64_t (*stub_slot)(const struct code_reader *code, uint64_t stub, uint64_t got);
	/* For an indirect call or jump. It may guess what a register holds. */
	uint64_t (*likely_slot)(const struct code_reader *code, const struct instruction *branch, uint64_t got);

	/* Any of the rest may be NULL. */

	/* As likely_slot(), but only if the instruction alone gives the address. */
	uint64_t (*certain_slot)(const struct code_reader *code, const struct instruction *branch);
	/* For an indirect call or jump whose register was just given a function's address: that address, or 0. */
	uint64_t (*likely_target)(const struct code_reader *code, const struct instruction *branch);
	/*
	 * Go runs some sequences again from their start if it preempts them. Gives the last instruction of one that
	 * starts here, which runs only once; else the same address.
	 */
	uint64_t (*end_of_go_restart)(const struct code_reader *code, uint64_t address);
	/* Without it, no probe is moved from a function's entry. False if the instruction is unknown. */
	bool (*effects)(const struct code_reader *code, uint64_t address, struct effects *effects);
	/* Whether some kernel refuses a uprobe on it. */
	bool (*is_doubtful_for_uprobe)(const struct code_reader *code, uint64_t address);
	/* The place in the stack that it loads from, if that may hold the return address. */
	struct frame_slot (*stack_read)(const struct code_reader *code, uint64_t address);
	/* Whether the stack is as it was at the function's entry, because a return comes next. */
	bool (*is_about_to_return)(const struct code_reader *code, uint64_t address);
	void (*follow_resolver)(const struct code_reader *code, uint64_t resolver,
				const struct resolver_visitor *visitor);
	const struct jump_patterns *jump_patterns;
};
