/* An instruction, reduced to what unwinding needs to know of it. */
#pragma once

#include "arch/instruction.h"
#include "unwind_tables.h"

#define NOT_FOLLOWED (-1)

enum sp_change {
	SP_MOVES,   /* down by `growth`, which may be 0 */
	SP_FROM_FP, /* to the frame pointer plus `fp_offset`, and then down by `growth` */
	SP_IS_LOST, /* it is aligned, or loaded, or moved by a variable amount */
};

enum fp_change {
	FP_OTHER,   /* see `written` */
	FP_FROM_SP, /* to the stack pointer plus `fp_offset` */
	FP_ZEROED,
};

/* What one instruction does to the stack pointer, and to the registers of enum pk_followed_register. */
struct stack_step {
	uint64_t address;
	uint64_t target; /* of a direct call, branch or jump, or an address that it computes; else 0 */
	int32_t growth, fp_offset;
	int32_t slot;	       /* from the stack pointer: after a store, and before a load */
	int8_t stored, loaded; /* the register that goes to that slot or comes from it, or NOT_FOLLOWED */
	uint8_t written;       /* a bit for each register */
	uint8_t size;
	uint8_t flow, sp_change, fp_change;
	bool is_padding, is_syscall;
};

/* It shares nothing with the machine's other decoders, so any thread can use one. */
struct step_decoder;
