/* Instructions after a function's first at which a probe still sees each call once, with the same arguments. */
#pragma once

#include "binary/elf/binary.h"

/*
 * A Go function runs its entry again after its stack has grown. This is the first instruction past that check, where
 * the stack pointer and the arguments are still as at the entry; or `entry` if there is no check.
 */
uint64_t code_go_entry(struct binary *file, uint64_t entry);
/* The branch just before that, which the kernel emulates. A call that grows the stack passes it more than once. */
uint64_t code_go_check_branch(struct binary *file, uint64_t entry);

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
