/*
 * Scratch space: what a hit works on. It is too big for the 512 bytes of BPF stack. It cannot simply be per CPU, as
 * uprobe and fentry programs can be preempted and can nest. So a hit claims its CPU's scratch if that is free, and
 * otherwise one of many spares.
 *
 * Each part of the code has its own member, and writes no other. Loops keep their variables here and not on the stack:
 * the verifier does not track values in a map, so every round looks the same to it, and it need check only a few.
 */
#pragma once

#include "core/ids.h"
#include "saved_arguments.h"

#define SPARE_TRIES 24

/* core/memory.h: the outcome of the last read. */
struct memory_scratch {
	__u64 word;
	__u64 failed_address;
	__u64 text_is_cut;
};

/* core/bases.h and core/fetch.h: the outcome of the last fetch. */
struct fetch_scratch {
	__u64 base;
	__u64 word; /* a number, or the address of a text */
	__u32 is_negative, is_cut;
};

/* core/fetch.h: the results of one expression's steps. */
struct steps_scratch {
	__u64 temporaries[PK_MAX_STEPS];
};

#define NO_PHASE (~0ULL)

struct state_scratch {
	__u64 ended_phase; /* its place among the open ones, or NO_PHASE */
	__u64 began_in_this_frame;
	__u64 phases_kept;
};

enum goroutine_search {
	GOROUTINE_NOT_GO,
	GOROUTINE_NONE, /* the thread is idle, in the scheduler, or a C thread */
	GOROUTINE_UNREADABLE,
	GOROUTINE_FOUND,
};

/* core/goroutine.h */
struct goroutine_scratch {
	__u32 search, runtime;
	__u64 address, id, stack_low, stack_high;
	__u64 frame_pointer; /* of a walk in stages/gate.h */
};

#define NO_LEVEL (~0ULL)

struct span_scratch {
	struct pk_span_key key;
	__u64 hit_ns;
	__u64 abandoned_count; /* see stages/span/abandoned.h; 0 between hits */
	__u64 open_levels;
	__u64 is_unordered; /* a level may be shallower than the one before it */
	/* The best candidate for the span that the hit ends. */
	__u64 found_level; /* or NO_LEVEL */
	__u64 found_distance, found_depth;
};

/* The progress of one text through one pattern. */
struct glob_scratch {
	__u64 byte, token;
	__u64 retry_byte, retry_token; /* where to go on from if this try fails; the token is 0 before any star */
	__u64 matches;
};

struct filter_scratch {
	__u64 met_unreadable;
	struct glob_scratch glob;
};

struct stack_scratch {
	__u64 frame_pointer, trampoline;
	__u64 hash, python;
	__u64 bare_frames, stored_bare_frames; /* those with no build ID: see stack/pinned.h */
};

/* find_sleepers.h: addresses of list nodes in the kernel's tasks. */
struct task_list_scratch {
	__u64 process, thread;
	__u64 wanted; /* enum pk_task_list */
};

/* watchpoints/cells.h */
struct watch_scratch {
	struct pk_thread_cells cells;
	__u64 head, link; /* in a task's list of perf events */
};

struct scratch {
	__u64 is_claimed; /* user space reads this first word, to wait for the last hits to finish */

	/* The hit. The entry point and the driver fill this in, and stages only read it. */
	__u64 registers[PK_REGISTERS];
	__u64 missing_registers; /* a bit for each whose value is not known */
	__u64 depth;		 /* see core/depth.h */
	__u64 weight;		 /* of a sample */
	__u64 switch_ns;	 /* when a wait began */
	__u64 returned_from;	 /* at a return probe: the function */
	__u64 shown_ip;		 /* at a return in a tail-called function: where the stack is to start instead */
	__u64 sleeper;		 /* the task that the hit is for, if not the running one */
	__u64 sleeper_registers;
	__u32 number; /* this one's index in `scratches`, and in the arrays that go with it */
	__u32 site, pid, tid;

	struct memory_scratch memory;
	struct fetch_scratch fetch;
	struct span_scratch span;
	struct filter_scratch filter;
	struct state_scratch state;
	struct goroutine_scratch goroutine;
	struct stack_scratch stack;
	struct task_list_scratch task_list;
	struct watch_scratch watch;
	struct pk_load_log load_log; /* core/memory.h, for repeated_waits.h */
	struct steps_scratch steps;
	struct pk_saved_arguments arguments; /* stages/entry_arguments.h */
	__u64 padding[4];		     /* keeps the next CPU's scratch off this one's cache lines */
};

ARRAY(scratches, struct scratch);
/* The parts whose size depends on the plan. */
ARRAY(scratch_spans, struct pk_span);
ARRAY(scratch_keys, struct probekit_key_head);
ARRAY(scratch_stacks, struct pk_walked_stack);
ARRAY(zeros, __u64);

static __always_inline bool try_claim(__u32 number)
{
	struct scratch *scratch = element(&scratches, number);

	return scratch && __sync_val_compare_and_swap(&scratch->is_claimed, 0, 1) == 0;
}

static __always_inline __u32 spare_number(__u32 tid, __u32 try)
{
	return settings.cpu_count + ((mix(tid, try) >> 32) * settings.spare_scratch >> 32);
}

GLOBAL int pk_claim_spare(__u32 tid)
{
	for (__u32 try = 0; try < SPARE_TRIES && !settings.only_counts; try++) {
		__u32 number = spare_number(tid, try);

		if (try_claim(number))
			return (int)number;
	}
	COUNT(missed);
	return -1;
}

static __always_inline struct scratch *claim_scratch(__u32 site, struct ids ids)
{
	__u32 number = bpf_get_smp_processor_id();

	if (!try_claim(number))
		number = pk_claim_spare(ids.tid);
	struct scratch *scratch = element(&scratches, number);

	if (scratch) {
		scratch->number = number;
		scratch->site = site;
		scratch->pid = ids.pid;
		scratch->tid = ids.tid;
		if (settings.stacks != PK_STACKS_NONE) {
			scratch->returned_from = 0;
			scratch->shown_ip = 0;
		}
	}
	return scratch;
}

static __always_inline void release_scratch(struct scratch *scratch)
{
	store_release(&scratch->is_claimed, 0);
}
