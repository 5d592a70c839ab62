/* What a function's machine code and call frame information say about where a probe may go. */
#pragma once

#include "binary/elf/binary.h"

/* Fails for an address inside an instruction, or one that cannot be proven to start one. */
int code_check_instruction_start(struct binary *file, uint64_t address);

/* False if every kernel takes a uprobe on the instruction. */
bool code_is_doubtful_for_uprobe(struct binary *file, uint64_t address);

struct exits {
	VEC(uint64_t) returns;	 /* the addresses of return instructions, in rising order */
	bool is_complete;	 /* every call that returns at all does so at one of them */
	const char *reason;	 /* why not: "it ends in an indirect jump at 0x1234" */
	bool has_shared_returns; /* some are in a tail-called function, so a hit there may end another call */
	uint64_t first_callee;	 /* an address in the first such function */
	bool is_leaf;		 /* it is complete, with no call and no tail call */

	VEC(uint64_t) slots;   /* the pointers, such as the GOT's, that it makes tail calls through */
	bool lacks_only_slots; /* with the returns of whatever those point to, it would be complete */
};

/* At each return, the stack pointer is what it was at the entry. */
void code_find_exits(struct binary *file, uint64_t entry, struct arena *arena, struct exits *exits);

/* Whether it reads its return address, as setjmp, vfork and dlsym do, or is entered without one, as _start is. */
bool code_needs_own_return_address(struct binary *file, uint64_t entry);

/* For a leaf: whether it stays on the stack that it was called on, and out of the kernel. */
bool code_keeps_to_its_stack(struct binary *file, uint64_t entry);

/* Whether nearby assembly jumps into the middle of the function, and so shares its returns. */
bool code_is_entered_past_entry(struct binary *file, uint64_t entry);

/*
 * A Go function runs its entry again after its stack has grown. This is the first instruction past that check, where
 * the stack pointer and the arguments are still as at the entry; or `entry` if there is no check.
 */
uint64_t code_go_entry(struct binary *file, uint64_t entry);

struct cheaper_entry {
	uint64_t address;	    /* the entry itself, if it is cheap already or no move is provably harmless */
	uint32_t stack_growth;	    /* add this to the offset of a location that is based on the stack pointer */
	bool frame_pointer_changed; /* an instruction before `address` wrote to it */
	bool entry_is_loop_target;  /* the function jumps to its own entry, so a probe there counts more than calls */
};

/*
 * The kernel emulates a few instructions under a uprobe, and single-steps the rest at four times the cost. This finds
 * an emulated one that runs exactly when the entry does, with memory and `needed_registers` (bit N is word N of
 * pt_regs; the stack pointer's is ignored) unchanged. A kernel return probe needs a `stack_growth` of 0.
 */
struct cheaper_entry code_cheaper_entry(struct binary *file, uint64_t entry, uint64_t needed_registers);

/* Whether a uprobe on the instruction costs a single step, as the kernel does not emulate it. */
bool code_is_single_stepped(struct binary *file, uint64_t address);

struct step_end {
	uint64_t address;      /* 0 if there is none */
	uint32_t stack_growth; /* since the entry */
	bool is_return;
};

/*
 * Finds an emulated instruction, or else a return, that follows the entry within a few plain ones, and that runs
 * exactly when the entry does. A probe there fires just after the single step of one at the entry.
 */
struct step_end code_step_end(struct binary *file, uint64_t entry);

enum frame_place {
	FRAME_UNKNOWN,
	FRAME_IN_REGISTER, /* still in the frame pointer, or in arm64's link register */
	FRAME_AT_SP,	   /* in memory, at the stack pointer plus `offset` */
	FRAME_AT_FP,	   /* in memory, at the frame pointer plus `offset` */
};

struct frame_slot {
	enum frame_place place;
	int32_t offset;
};

struct frame_layout {
	struct frame_slot return_address, caller_frame_pointer;
};

/* The frame just before the instruction at `address` runs. */
struct frame_layout code_frame_at(struct binary *file, uint64_t address);
/* Whether nearly all of the file's functions that have a frame keep a frame pointer. */
bool code_keeps_frame_pointers(struct binary *file);
