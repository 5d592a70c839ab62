/* The arguments that a function's entry saves for a probe at its return. See bpf/stages/entry_arguments.h. */
#pragma once

#include <linux/types.h>

/* The operands from PK_SAVED_WORD(0) on are the words that the entry saved. */
#define PK_MAX_SAVED_WORDS 16
#define PK_SAVED_WORD(number) (64 + (number))

struct pk_call_key {
	__u64 owner; /* a task or a goroutine; 0 where the depth alone tells a process's calls apart */
	__u64 depth;
	__u32 pid, site; /* the entry's */
};

/* Only as many words are stored as some site saves. */
struct pk_saved_arguments {
	__u64 readable;		     /* a bit for each word */
	__u64 stack_low, stack_high; /* of a goroutine, at the entry */
	__u64 words[PK_MAX_SAVED_WORDS];
};
