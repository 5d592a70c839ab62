/* Works out the frame at each instruction of a stretch of code, from what the instructions do to the stack. */
#pragma once

#include "arch/stack_step.h"

/* Distances are in bytes below the CFA, so a function's entry has a depth of one word. */
#define DEPTH_UNKNOWN 0
#define SAVED_NOWHERE 0 /* the register still has the caller's value */
#define SAVED_LOST (-1)

struct frame_state {
	int32_t sp_depth, fp_depth;
	int32_t saved[PK_FOLLOWED_REGISTERS];
	bool is_reached, is_outermost;
};

struct flow_step {
	struct stack_step step;
	struct frame_state before; /* the result */
	int32_t needed_depth;	   /* for the returns that it leads to to find the return address */
	bool is_entry;		   /* something calls it, or a symbol names it */
	bool is_referenced;	   /* some code computes its address */
	bool is_pending;
};

struct frame_flow {
	struct flow_step *steps; /* by address */
	size_t count;
	int word_size;
};

/* The step that starts at the address, or NULL. */
struct flow_step *frame_flow_at(const struct frame_flow *flow, uint64_t address);
/* Fills in `before`. A step that is given one already is a place to start from, as is each entry. */
void frame_flow_solve(struct frame_flow *flow);
