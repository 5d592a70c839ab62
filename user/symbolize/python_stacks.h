/* The Python stacks that BPF has sent (bpf/stack/python.h), and their places among the native frames. */
#pragma once

#include "loader/ring.h"
#include "symbolize/module.h"

/* Set `modules` and `ring`, which may be NULL, and leave the rest zero. */
struct python_stacks {
	struct modules *modules;
	struct ring *ring;
	struct arena arena;
	struct hashmap functions, chunks, frames;
	VEC(struct python_step) steps; /* of the stack that is being merged */
	VEC(struct frame) merged;
	struct stack stack;
};

/* What merging needs to know beyond the frames. */
struct native_stack {
	const struct stack *stack;
	struct module *interpreter; /* or NULL if no frame is in one */
	bool starts_in_evaluator;   /* the thread was in that function itself */
	uint32_t first_frame_size;  /* of that call; 0 if unknown */
};

/* Empties the ring. */
void python_stacks_receive(struct python_stacks *stacks);
/* Takes one record, of any content. */
void python_stacks_add(struct python_stacks *stacks, const void *record, size_t size);
/* `id` may be 0, for none. The result lasts until the next call. */
const struct stack *python_stacks_merge(struct python_stacks *stacks, const struct native_stack *native, uint64_t id);
/* Closes the ring too. */
void python_stacks_free(struct python_stacks *stacks);
