/* What BPF and user space share about --wall. */
#pragma once

#include <linux/types.h>

/* A sample or a wait has these in place of registers. */
#define PK_SCHED_REGISTER 0
#define PK_SYSCALL_REGISTER 1

enum pk_sched {
	PK_RUNNING,
	PK_RUNNABLE,
	PK_SLEEPING,
	PK_IO,
};

#define PK_NO_SYSCALL (-1)
#define PK_32_BIT_SYSCALL (-2) /* those have other numbers */

/* How much of one thread's memory a look can read. */
#define PK_LOOK_COPIES 96
#define PK_LOOK_PAGES 128
#define PK_REMEMBERED_COPIES 24

/* A thread as the last look found it. */
struct pk_last_look {
	__u64 task, switches;
	__u32 sched;
	__u8 passed_filter;
	__u8 is_stored; /* that, and its event in `spans`, hold until the thread runs again */
	__u16 copy_count;
	__u64 copies[PK_REMEMBERED_COPIES]; /* as in control.wanted_copy */
};

/* See bpf/looks.h. */
struct pk_look_control {
	/* Set by user space. */
	__u64 weight_ns; /* the time that this round stands for */
	__u64 buffer;	 /* where it has mapped `look_buffer` */

	/* The scheduler's counts and stamps of the tracer's thread, when it last got a CPU. */
	__u64 own_switches, own_start, own_arrival;

	/* The thread that is being looked at. */
	__u32 tid, sched, was_counted;
	__u64 switches;
	__u32 copy_count, copies_done, pages_done, next_page;
	__u64 copies[PK_LOOK_COPIES];
};

/* See bpf/repeated_waits.h. */
#define PK_MAX_LOGGED_LOADS 4
#define PK_MEMOS_PER_THREAD 4

struct pk_load_log {
	__u32 read_count; /* of all reads of the thread's memory */
	__u32 load_count; /* of those that gave a word */
	struct pk_logged_load {
		__u64 address, size, word;
	} loads[PK_MAX_LOGGED_LOADS];
};

struct pk_wait_memo {
	__u64 until_ns, ip, faults;
	__u64 count, total_ns; /* not yet in the totals */
	struct pk_load_log log;
};

struct pk_wait_memos {
	__u64 since_ns; /* of the repeated wait that is under way; else 0 */
	__u32 current, oldest;
	__u64 is_waiting; /* whether or not it repeats a wait */
	struct pk_wait_memo each[PK_MEMOS_PER_THREAD];
};
