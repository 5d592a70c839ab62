/* Finds the instructions at which a call can return: in the function, its cold part, and all that they jump to. */
#pragma once

#include "binary/elf/binary.h"

struct exits {
	VEC(uint64_t) returns;	 /* the addresses of return instructions, in rising order */
	bool is_complete;	 /* every call that returns at all does so at one of them */
	const char *reason;	 /* why not: "it ends in an indirect jump at 0x1234" */
	bool has_shared_returns; /* some are in a tail-called function, so a hit there may end another call */
	uint64_t first_callee;	 /* an address in the first such function */
	bool is_leaf;		 /* it is complete, with no call and no tail call */
	bool loops_to_entry;	 /* it jumps to its own first instruction */
	bool is_called_back;	 /* a function that it tail-calls may tail-call it again */

	VEC(uint64_t) slots;   /* the pointers, such as the GOT's, that it makes tail calls through */
	bool lacks_only_slots; /* with the returns of whatever those point to, it would be complete */
};

/* At each return, the stack pointer is what it was at the entry. */
void code_find_exits(struct binary *file, uint64_t entry, struct arena *arena, struct exits *exits);
