/* The Python stacks that BPF has sent (bpf/stack/python.h), and their places among the native frames. */
#pragma once

#include "loader/result_maps.h"
#include "loader/ring.h"
#include "symbolize/module.h"

/* Set `modules`, and leave the rest zero. */
struct python_stacks {
	struct modules *modules;
	struct python_maps maps;
	struct ring *ring; /* NULL in a pin, and if the trace takes no Python frames */
	struct arena arena;
	struct hashmap functions, chunks, links, frames;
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

/* See symbolizer_follow_python(). */
void python_stacks_open(struct python_stacks *stacks, const struct python_maps *maps, bool declined);
/* Takes the records that have come. */
void python_stacks_receive(struct python_stacks *stacks);
/* Takes one record, of any content. */
void python_stacks_add(struct python_stacks *stacks, const void *record, size_t size);
/* The id of the Python frames of a pin's stack, or 0. */
uint64_t python_stacks_linked_to(struct python_stacks *stacks, uint64_t stack_id);
/* `id` may be 0, for none. The result lasts until the next call. */
const struct stack *python_stacks_merge(struct python_stacks *stacks, const struct native_stack *native, uint64_t id);
/* Closes the ring too. */
void python_stacks_free(struct python_stacks *stacks);
