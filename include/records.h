/* What BPF and user space pass each other while a trace runs. */
#pragma once

#include "snapshot.h"
#include "tables.h"
#include "unwind_tables.h"

enum pk_record_kind {
	PK_RECORD_EVENT,
	PK_RECORD_SNAPSHOT,
};

enum pk_event_flag {
	PK_EVENT_TO_SHOW = 1 << 0,
	PK_EVENT_TO_TOTAL = 1 << 1, /* its key holds a stack that only user space can unwind */
	PK_EVENT_SPAN = 1 << 2,
	PK_EVENT_ROOT = 1 << 3,
	PK_EVENT_REJECTED = 1 << 4,
	PK_EVENT_GOES_ON = 1 << 5,     /* a piece of a wait that is not over */
	PK_EVENT_WAS_COUNTED = 1 << 6, /* a later piece, which adds only its time */
	PK_EVENT_UNFINISHED = 1 << 10,
	PK_EVENT_REPEATED = 1 << 15,
};

/* A stack's number has this bit if it is a snapshot's; otherwise it is a key of the stack table. */
#define PK_SNAPSHOT_ID (1ULL << 63)

/* The slot of a text holds where it is in the record, its length, and whether it was cut. */
#define PK_TEXT(offset, length, is_cut) ((__u64)(offset) | (__u64)(length) << 16 | (__u64)(is_cut) << 32)
#define PK_TEXT_OFFSET(word) ((word)&0xffff)
#define PK_TEXT_LENGTH(word) ((word) >> 16 & 0xffff)
#define PK_TEXT_IS_CUT(word) ((word) >> 32 & 1)
#define PK_TEXT_IS_TOO_LONG(word) ((word) >> 32 == 1) /* cut, and not by a zero byte */
#define PK_MAX_RECORD_SIZE 0xff00
#define PK_COMM_SIZE 16

struct pk_event {
	__u32 kind;
	__u16 flags, size;
	__u64 time_ns, duration_ns;
	__u32 probe, view;
	__u32 pid, tid, cpu;
	__u32 repeats; /* with PK_EVENT_REPEATED: how many waits it stands for */
	char comm[PK_COMM_SIZE];
	__u64 readable, negative, is_text; /* a bit for each slot; negative but not readable is a NULL string */
	__u64 slots[];			   /* the texts follow */
};

#define PK_OFF_CPU_PAIR 0xffffffffU
#define PK_ABANDONED_PAIR 0xfffffffeU
#define PK_EVERY_PROCESS 0xffffffffU /* in place of a pid */
#define PK_WHOLE_PROCESS 0	     /* in place of a task */

struct pk_span_key {
	__u64 owner; /* a task, a goroutine, a --match value, or the tid of a thread that is off the CPU */
	__u32 pid, pair;
	__u64 level; /* of nesting */
};

/* What a span cannot be known to outlast. From PK_LIVES_WITH_PROGRAM on, nothing can end it once the program has gone.
 */
enum pk_lifetime {
	PK_LIVES_ON,
	PK_LIVES_WITH_PROCESS,
	PK_LIVES_WITH_PROGRAM,
	PK_LIVES_WITH_THREAD,
};

/* The event as it stood at the start follows this. */
struct pk_span {
	__u64 depth;  /* the stack pointer at the start */
	__u32 levels; /* at level 0: how many are open */
	__u8 is_kernel;
	__u8 is_muted;	   /* it began behind a closed gate, and only keeps its end from closing another span */
	__u8 is_displaced; /* a later start or end was far above it: it was abandoned, or is on another stack */
	__u8 is_unordered; /* at level 0: a level may be shallower than the one before it */
	__u64 lifetime;
};

/* An entry with no levels has ended, and is only kept for reuse. */
static inline __attribute__((always_inline)) int pk_span_is_open(const struct pk_span *span)
{
	return span->levels && !span->is_muted;
}

/* A thread that was off the CPU when the trace began. */
struct pk_sleeper {
	__u64 task, switches;
	__u32 pid, tid;
};

enum pk_task_list {
	PK_LIST_SLEEPERS, /* in scope, and off the CPU */
	PK_LIST_SCOPE,
	PK_LIST_ALL,
};

/* Of a sleeper's memory: enough for the longest chains of pointers, and a page for each walked frame. */
#define PK_MAX_COPIES 1024
#define PK_COPY_WAS_USED 1ULL /* added to a copy's address */

#define PK_MAX_WALKED_FRAMES 180

struct pk_walked_stack {
	struct probekit_stack_head head;
	__u64 user[PK_MAX_WALKED_FRAMES];
	__u64 python;	  /* the id of its Python frames, or 0: see python_stack.h */
	__u64 inner_part; /* of a stack with more frames than fit here: the number of those before them; else 0 */
};

struct pk_extremes_key {
	__u64 row, interval;
};

struct pk_extremes {
	struct probekit_range from_zero, below_zero;
};

enum pk_control_event_kind {
	PK_CONTROL_FORK,
	PK_CONTROL_EXEC,
	PK_CONTROL_EXIT,
	PK_CONTROL_THREAD_EXIT,	    /* of the main thread, or of any after it, while the process goes on */
	PK_CONTROL_THREAD_REPLACED, /* the same, because another thread is in an exec and will take over the pid */
	PK_CONTROL_HOLD,
	PK_CONTROL_LIMIT,
	PK_CONTROL_COLD_PAGE, /* the state could not be read there, but might be once the page is brought in */
	/* With watchpoints, for every thread. */
	PK_CONTROL_WATCH_BIRTH,
	PK_CONTROL_WATCH_EXEC,
	PK_CONTROL_WATCH_EXIT,
	PK_CONTROL_WATCH_MOVE, /* a pointer on the way to a watched variable has changed */
	PK_CONTROL_OTEL_KEYS,  /* the process has attributes whose names BPF lacks */
};

struct pk_control_event {
	__u32 kind, pid, tid;
	union {
		__u32 parent; /* of a fork */
		__u32 cpu;    /* of a hold */
	};
	__u32 ticket, site; /* of a hold */
	__u64 address;	    /* of a cold page, or of a watched thread's task_struct */
	__u64 time_ns;
	__u64 inode;	 /* of an exec's program */
	__u64 unwatched; /* a bit for each cell that the thread has no event for */
};

#define PK_HOLD_SLOTS 256

struct pk_gate {
	__u32 is_flipped; /* from how it stood at the start */
	__u32 threads_within;
};

#define PK_ONE_HIT 2
/* With drains_totals, this bit of a key's `other` byte is its generation. */
#define PK_ODD_GENERATION 2

/* Memory that both sides change. What is read at every hit comes first, apart from what hits write. */
struct pk_control {
	__u32 is_live;
	__u32 tracer_pid;   /* never in scope; -1 once the tracer has gone, as its pid will be reused */
	__u32 launched_pid; /* joins the scope at its exec */
	__u32 wants_process_events;
	__u64 slowest_floor_ns;
	__u64 interval;
	struct pk_gate gate;
	__u32 holds_are_off;
	__u32 pair_count;
	__u32 is_detached; /* no tracer will answer a control event again */
	__u32 met_return_limit;
	__u32 unfinished_site; /* whose values stand in for those of an end that never came */
	__u32 padding[18];

	__u64 met_nul_in_text; /* of a known length */
	__u64 passed, rows, last_row, last_snapshot;
	/* With drains_totals. Each hit adds PK_ONE_HIT to both, and bit 0 of the first is the current generation. */
	__u64 hits_begun, hits_ended[2];
	__u64 endless_calls; /* spans of functions that never return */
	__u64 programs_left; /* exits and execs, with --unfinished */
	__u64 stopped_ns;    /* when is_live was cleared, or 0. No end of a wait is seen after it */
	__u64 next_cold_page_ns;
	__u64 wanted_copy;	  /* of a sleeper's memory: a page's address plus a number of pages */
	__u64 holds_end_ns;	  /* while the tracer makes a link; else 0 */
	__u64 tracer_process;	  /* the address of its signal_struct, which says whether it is stopped */
	__u32 bytes_until_wakeup; /* 0 while the reader is awake */
	__u32 control_events_lost, holds_cut_short, last_ticket;
	__u32 released_tickets[PK_HOLD_SLOTS];
	struct pk_watch_control watch;
	struct pk_look_control looks;
};
