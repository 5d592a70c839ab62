/* The state of one walk by tables. It is in a map, for the reasons that core/scratch.h gives. */
#pragma once

#include "core/sleeper.h"
#include "unwind_tables.h"

#define REMEMBERED_MAPPINGS 8

/* A mapping of code, and its table. */
struct code {
	__u64 start, end;
	__u64 base; /* where the file's first byte would be; 0 if there is no file */
	__u64 key;  /* of the file, or 0 */
	struct pk_table_file file;
};

enum register_state {
	REGISTER_LOST,
	REGISTER_KNOWN,
	REGISTER_IN_MEMORY, /* most frames never need it, so it is read only when one does */
};

struct followed_register {
	__u64 word; /* its value, or its address */
	__u64 state;
};

enum walk_outcome {
	WALK_GOES_ON,
	WALK_WHOLE,
	WALK_CUT,
	WALK_NEEDS_COPY, /* user space may get further */
};

/* Addresses in a file's ELF header. */
struct header_cursor {
	__u64 start;
	__u64 segment, segments_end;
	__u64 note, notes_end;
};

struct table_walk {
	__u64 registers[REGISTER_WORDS]; /* of the innermost frame */

	/* The frame that has been reached. */
	__u64 pc, sp;
	struct followed_register followed[PK_FOLLOWED_REGISTERS];
	__u64 interrupted_at; /* if a signal interrupted it: where its pc is, among its saved registers; else 0 */
	__u8 is_return;	      /* pc is the address after a call */
	__u8 has_returned;    /* and that call is over */
	__u8 is_innermost;    /* so all of the thread's registers are its own */
	__u8 is_on_chain;     /* it was found by frame pointer */
	__u8 sp_is_lost;
	__u8 word_size;
	__u8 outcome;
	__u8 has_generated_code;

	/* step.h: the addresses that the scratch's struct stack_block has a copy of. */
	__u64 block_start, block_size;

	/* go.h. Each address is 0 until it is first needed. */
	__u64 goroutine_sp, system_sp, left_goroutine;

	/* files.h */
	__u64 mm, trampoline;
	__u64 generation; /* of the mappings that are remembered; 0 if they hold for one hit */
	__u64 current, next_to_forget;
	struct code mappings[REMEMBERED_MAPPINGS];

	/* build_id.h */
	struct header_cursor header;

	/* frames.h */
	__u64 key_without_table;
};

ARRAY(scratch_walks, struct table_walk);

static __always_inline struct code *current_code(struct table_walk *walk)
{
	return &walk->mappings[walk->current % REMEMBERED_MAPPINGS];
}

/* 0 if it cannot be read. */
static __always_inline __u64 stack_word(const struct scratch *scratch, const struct table_walk *walk, __u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, at_most(walk->word_size, sizeof(word)), user_memory(scratch, address, sizeof(word)));
	return word;
}
