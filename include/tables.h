/* The plan as BPF reads it: settings that are fixed at load, and tables that say what to do at each site. */
#pragma once

#include "fetches.h"
#include "probekit/pinned.h"
#include "state_tables.h"
#include "wall.h"
#include "watchpoints.h"

#define PK_MAX_SLOTS 64
#define PK_NO_SLOT 0xff
#define PK_MAX_IMAGES 8
#define PK_MAX_MARKS 4
#define PK_LABEL_SIZE 128
#define PK_MAX_OPEN_PHASES 32
#define PK_MAX_SYSCALLS 1024
#define PK_MAX_SITES_PER_SYSCALL 4

/* At a kernel function, every back end puts argument N in register N, and the result here. */
#define PK_KERNEL_ARGUMENTS 12
#define PK_KERNEL_RESULT 12
#define PK_MAX_ERRNO 4095

/* What a hit does. A site can have several roles, each once. */
enum pk_role {
	PK_ROLE_EVENT = 1 << 0,
	PK_ROLE_SPAN_START = 1 << 1,
	PK_ROLE_SPAN_END = 1 << 2,
	PK_ROLE_GATE_START = 1 << 3,
	PK_ROLE_GATE_STOP = 1 << 4,
	PK_ROLE_WITHIN_ENTER = 1 << 5,
	PK_ROLE_WITHIN_LEAVE = 1 << 6,
	PK_ROLE_MARK = 1 << 7,
	PK_ROLE_PHASE_START = 1 << 8,
	PK_ROLE_PHASE_END = 1 << 9,
	PK_ROLE_IMAGE_LOADED = 1 << 10,	  /* note where this file is in the process */
	PK_ROLE_HOLD = 1 << 11,		  /* wait until user space has looked at the process */
	PK_ROLE_NOTE_CALL = 1 << 12,	  /* so that the function's shared returns know which calls are its own */
	PK_ROLE_RESTART_CLOCK = 1 << 13,  /* of the span that has just begun, once the kernel's single step is over */
	PK_ROLE_SAVE_ARGUMENTS = 1 << 14, /* for a site at the function's return */
};

/* These only serve another site of the same function. */
#define PK_HELPER_ROLES (PK_ROLE_NOTE_CALL | PK_ROLE_RESTART_CLOCK | PK_ROLE_SAVE_ARGUMENTS)

#define PK_GATE_ROLES (PK_ROLE_GATE_START | PK_ROLE_GATE_STOP | PK_ROLE_WITHIN_ENTER | PK_ROLE_WITHIN_LEAVE)

enum pk_site_flag {
	PK_SITE_KERNEL = 1 << 0,
	PK_SITE_RETURN = 1 << 1,
	PK_SITE_SYSCALL_WRAPPER = 1 << 2, /* its one argument points to the caller's registers */
	PK_SITE_FORKS = 1 << 3,		  /* a system call that also returns in the new task */
	PK_SITE_GO = 1 << 4,
	PK_SITE_ENDS_OWN_CALL = 1 << 5, /* ends only the span that began in the same stack frame */
	PK_SITE_OFF_CPU = 1 << 6,
	PK_SITE_SHARED_RETURN = 1 << 7, /* in a tail-called function, so other calls end here too */
	PK_SITE_NEVER_RETURNS = 1 << 8,
	PK_SITE_ALWAYS_NESTS = 1 << 9,	 /* no end is skipped, and the stack pointer says nothing of nesting */
	PK_SITE_CLOSES_CALL = 1 << 10,	 /* the last site to run at a shared return */
	PK_SITE_SPAN_BY_FRAME = 1 << 11, /* the span is found by its stack pointer alone, whatever thread runs it */
	PK_SITE_RESTORES_ARGUMENTS = 1 << 12,

	/* Whose span it is: see bpf/stages/span/keys.h. */
	PK_SITE_SPAN_BY_PROCESS = 1 << 20,  /* a process has one span, which any of its threads can end */
	PK_SITE_GLOBAL_KEY = 1 << 21,	    /* a start whose key means the same in every process */
	PK_SITE_ENDS_ANYWHERE = 1 << 22,    /* an end that also counts out of scope */
	PK_SITE_ENDS_OWN_PROCESS = 1 << 23, /* an end whose key, such as a descriptor, means nothing in another */
};

#define PK_FRAME_RULE_NONE (-1)
#define PK_FRAME_RULE_LINK_REGISTER (-2)

struct pk_fetches {
	__u32 first, count;
};

/* The cookie of every link holds its site's index, and above that the one pid that it is for, or 0. */
struct pk_site {
	__u64 address; /* at link time; in the kernel, a number that tells its function from others */
	__u32 roles, flags;
	__u32 probe, view;
	struct pk_fetches values, end_values;
	__u32 started_pair, ended_pair;
	__u32 start_match, end_match, mark_value; /* fetches */
	__u32 started_phase, ended_phase;
	__u32 call;	   /* at a shared return, and at the entry that notes its calls: the number of the latter */
	__u32 saving_site; /* at a return that restores arguments, and at the entry that saves them: the latter */
	struct pk_fetches saved;
	__u8 mark, image;
	__s16 sp_shift;		      /* added to sp, gives its value at the function's entry */
	__s32 return_at, saved_fp_at; /* offsets from sp where the frame pointer does not lead to the caller */
};

/* An array map starts as zeros, which must mean empty lists. So an entry is its site's index plus one. */
#define PK_SYSCALL_LIST_END 0
#define PK_SYSCALL_ENTRY(site) ((site) + 1)
#define PK_SYSCALL_SITE(entry) ((entry)-1)

struct pk_syscall {
	__u32 entries[PK_MAX_SITES_PER_SYSCALL], exits[PK_MAX_SITES_PER_SYSCALL];
};

enum pk_operator {
	PK_EQUAL, /* for text: matches the pattern */
	PK_LESS,
	PK_GREATER,
	PK_SHARES_BITS,
};

#define PK_ACCEPT 0xfe
#define PK_REJECT 0xff

/* A row of the filter. Its outcome picks a later row, or the verdict. */
struct pk_test {
	__u64 operand;
	__u32 first_token, token_count;
	__u8 op, left_slot;
	__u8 right_slot; /* PK_NO_SLOT: use `operand` */
	__u8 operand_is_negative;
	__u8 needs_whole_text; /* equality: a text that was cut is longer than the pattern */
	__u8 is_for_null;      /* equality with NULL, which is 0 for a number */
	__u8 if_true, if_false, if_unreadable;
};

/* A step of a pattern: any run of bytes, or one byte of a set. */
struct pk_token {
	__u64 bytes[4];
	__u64 is_star;
};

enum pk_part_kind {
	PK_PART_WATCH,
	PK_PART_MARK,
	PK_PART_PHASE,
	PK_PART_CLASSIFIER,
	PK_PART_TAG, /* `mark` is its number */
};

/* The state is text, made of parts: one for each source, or for each field of a watched struct. */
struct pk_part {
	__u32 fetch;
	__u32 label_set;
	__u8 kind, mark, is_hex;
	__u8 later_fields; /* in a struct's first field: the parts to skip if it cannot be read */
	char joiner;	   /* 0 in the first part */
	char field[59];	   /* "name=", or empty */
};

struct pk_label_key {
	__u64 set, value;
};

/* How to tell that a process runs this file as its executable, where the kernel itself knows the load address. */
struct pk_image {
	__u64 code_start, code_size, data_reach, file_size;
};

struct pk_image_biases {
	__u64 known; /* a bit for each image */
	__u64 biases[PK_MAX_IMAGES];
};

enum pk_scope {
	PK_SCOPE_ALL,
	PK_SCOPE_PROCESSES,
	PK_SCOPE_THREADS,
};

/* The scope is a bitmap over every pid that Linux can give out. */
#define PK_PID_LIMIT (4 * 1024 * 1024)

struct pk_scope_bits {
	__u64 words[PK_PID_LIMIT / 64];
};

enum pk_gate_reach {
	PK_GATE_THREAD,
	PK_GATE_PROCESS,
	PK_GATE_GLOBAL,
};

/* In the order of the choices of --unfinished. */
enum pk_unfinished {
	PK_UNFINISHED_OMITTED,
	PK_UNFINISHED_INCLUDED,
	PK_UNFINISHED_ONLY,
};

enum pk_stacks {
	PK_STACKS_NONE,
	PK_STACKS_LEAF,
	PK_STACKS_FRAME_POINTER,
	PK_STACKS_SNAPSHOT,
	PK_STACKS_BUILD_ID,
};

struct pk_key_column {
	__u16 slot, offset, size;
};

/* These are constants to the verifier, which drops each stage that they leave unused. */
struct pk_settings {
	__u64 cgroup_id; /* 0: any */
	__u64 event_limit;
	struct pk_state_settings state;
	__u32 pid_namespace; /* its inode; 0 for the initial one */
	__u8 scope, follows_children;

	__u8 only_counts; /* every site just adds one to its probe's row */
	__u8 has_switch, switch_starts_open, has_within, gate_reach;
	__u8 has_spans, has_match, has_graph, has_off_cpu;
	__u8 unfinished, has_peeks;
	__u8 has_process_spans, has_global_keys, has_ends_anywhere;
	__u8 has_subjects;	/* a hit can be about another task than the running one, as a wakeup is */
	__u8 keeps_ended_spans; /* with no levels, for the thread's next span to reuse */
	__u8 has_marks, has_phases, has_images, has_holds, has_return_probes;
	__u8 reads_memory, reads_text, uses_bases, has_patterns;
	__u8 stacks, has_python;
	__u8 has_unwind_tables; /* they come first, with PK_STACKS_SNAPSHOT or PK_STACKS_BUILD_ID */
	__u8 streams, streams_slowest;
	__u8 totals, totals_by_probe_only, has_interval_extremes;
	__u8 spills_rows;	    /* once the table has max_rows, hits are totalled in user space */
	__u8 drains_totals;	    /* user space takes the rows away as it reads them: see user/store/drain.h */
	__u8 drops_stack_when_full; /* a profile would rather lose a sample's stack than its state */

	__u8 state_slot, stack_slot, sum_slot, hist_slot, stack_key;
	__u32 max_fetches, max_steps, max_loads, kernel_arguments, sites_per_syscall;
	__u32 slot_count, record_size, max_text;
	__u32 converters, max_sql_length; /* see text_forms.h */
	__u32 part_count, test_count;
	__u32 max_open_calls, saved_words;
	__u32 mark_text_size, mark_texts_size; /* room for one text, and for all that follow a thread's record */
	__u32 key_count, key_size, max_rows;
	struct pk_key_column keys[PROBEKIT_MAX_KEYS];
	__u32 cpu_count, spare_scratch, ring_size, page_size;
	__u32 sample_site, off_cpu_site;
	__u32 cell_count, sites_per_cell;

	/* See wall.h. */
	__u8 has_looks, reads_syscall, sched_slot, repeats_waits;
	__u8 filters_whole_waits; /* by their durations, so none is counted before it ends */
	struct pk_cell cells[PK_MAX_CELLS];
};
