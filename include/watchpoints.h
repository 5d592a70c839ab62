/* What BPF and user space share about watchpoints. user/follow/watched_threads.c describes how they work. */
#pragma once

#include <linux/types.h>

/* As many as a thread has debug registers on x86. */
#define PK_MAX_CELLS 4
#define PK_MAX_SITES_PER_CELL 4

/* A hit has these in the last of its registers, past those of x86. */
#define PK_STORED_VALUE 32
#define PK_PREVIOUS_VALUE 33

/* A word of the target that takes a debug register: a watched variable, or a pointer on the way to one. */
struct pk_cell {
	__u32 address_fetch;
	__u32 sites[PK_MAX_SITES_PER_CELL];
	__u8 site_count; /* 0 for a pointer */
	__u8 size;
	__u8 is_thread_local, is_behind_pointer;
	__u8 is_inherited; /* new threads and children get a copy of its perf event */
	__u8 needs_previous;
	__u8 padding[2];
};

/*
 * The `sig_data` of our perf events. An inherited event keeps its attributes but not its link's cookie, so this is how
 * BPF knows them. Their `config` names the word if it is in shared memory, and is otherwise 0.
 */
#define PK_CELL_MARK(trace, cell) ((__u64)(trace) << 8 | (cell))
#define PK_MARKED_CELL(mark) ((mark) % PK_MAX_CELLS)
#define PK_MARKED_TRACE(mark) ((mark) >> 8)
#define PK_MARKED_PRIVATE 0x80 /* it is not inherited */

/* What one thread ought to watch, and does. An address of 0 is none. */
struct pk_thread_cells {
	__u64 wanted[PK_MAX_CELLS];
	__u64 inherited[PK_MAX_CELLS], private[PK_MAX_CELLS];
	__u64 shared[PK_MAX_CELLS]; /* the `config` of the inherited one */
	__u64 memory;		    /* its mm_struct; 0 if the thread has gone */
	__u64 unplaced;		    /* a bit for each cell whose file is loaded, but that has no address */
};

struct pk_stored_key {
	__u64 memory; /* an mm_struct, or the name of a word in shared memory */
	__u64 address;
};

/* The last store to a word. Traps take tickets, which show whether two were handled at the same time. */
struct pk_stored {
	__u64 value, time_ns, raced_ns;
	__u32 last_ticket, finished, value_ticket;
	__u32 tid;
};

struct pk_watch_control {
	__u32 trace;   /* tells our perf events from those of another trace */
	__u32 trap_ns; /* what a store costs */
	__u64 traps, races;
	struct pk_thread_cells checked; /* the answer of pk_check_cells */
};
