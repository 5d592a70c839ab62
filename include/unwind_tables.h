/*
 * The tables by which BPF unwinds user stacks (bpf/stack/table/), as user/symbolize/kernel_tables.c writes them.
 *
 * A file's table gives a rule for each offset in the file. Few rules are distinct, so a row holds only a rule's number.
 * The rows are the leaves of a B-tree, whose pages are values of a hash map, so memory is taken only as tables are
 * added.
 */
#pragma once

#include "probekit/pinned.h"

enum pk_rule_kind {
	PK_RULE_NOT_CODE, /* padding or data, which no true return address follows */
	PK_RULE_UNKNOWN,
	PK_RULE_NEEDS_COPY, /* only user space can apply it */
	PK_RULE_OUTERMOST,
	PK_RULE_FRAME_POINTER, /* nothing describes the code, so it is taken to keep one */
	PK_RULE_NO_TABLE,
	/* The kinds above have no parameters, and each is also the number of its one rule. */
	PK_RULE_ORDINARY,
	/* Where Go's runtime has switched stacks: see bpf/stack/table/go.h. */
	PK_RULE_GO_SYSTEM_CALLER,
	PK_RULE_GO_MORESTACK,
	PK_RULE_GO_CALLBACK,
};

enum pk_rule_flag {
	PK_RULE_LOADS_CFA = 1 << 0,	   /* the CFA is the word at base + cfa_offset, plus cfa_addend */
	PK_RULE_INTERRUPTS = 1 << 1,	   /* the caller made no call, so its address is of its next instruction */
	PK_RULE_IS_SIGNAL_FRAME = 1 << 2,  /* a handler returns to its first byte, and may have had its own stack */
	PK_RULE_LEAVES_GOROUTINE = 1 << 3, /* Go's scheduler, which works for none */
};

/* Besides the stack pointer, only these are followed from frame to frame. */
enum pk_followed_register {
	PK_FOLLOWED_FP,
	PK_FOLLOWED_SPARE, /* x86's bx, by which glibc's lazy binding finds its frame */
	PK_FOLLOWED_REGISTERS,
};

enum pk_saved_place {
	PK_SAVED_UNCHANGED,
	PK_SAVED_LOST,
	PK_SAVED_AT_CFA,      /* in memory, at that plus the offset */
	PK_SAVED_AT_BASE,     /* the same for the register that the CFA is found from */
	PK_SAVED_IN_REGISTER, /* whose word in struct pt_regs is the offset */
};

struct pk_saved {
	__s32 place : 4, offset : 28;
};

/* How to find the caller. The canonical frame address (CFA) is the stack pointer that it had before its call. */
struct pk_unwind_rule {
	__u8 kind, flags;
	__u8 base; /* a register, by its word in struct pt_regs */
	__u8 padding;
	__s32 cfa_offset, cfa_addend;
	struct pk_saved return_address, saved[PK_FOLLOWED_REGISTERS];
};

#define PK_MAX_RULES 8192
/* With the hash map's own fields, a page takes just under 4 KiB. */
#define PK_PAGE_ROWS 664
#define PK_MAX_TABLE_PAGES 32768
#define PK_MAX_TABLE_HEIGHT 3
#define PK_NO_PAGE 0
#define PK_MAX_TABLE_FILES 16384
#define PK_RULE_CACHE_BITS 13

/* Row N holds from starts[N] up to the next row's start. Its value is a rule in a leaf, and otherwise a page. */
struct pk_table_page {
	__u32 is_leaf;
	__u32 starts[PK_PAGE_ROWS];
	__u16 values[PK_PAGE_ROWS];
};

/* The keys of the vDSOs, which have no file. */
#define PK_VDSO_KEY 1
#define PK_VDSO_32_KEY 2

/* See file_key() and unlinked_file_key() in bpf/stack/table/files.h. */
struct pk_file_keys {
	__u64 key, unlinked_key;
};

struct pk_table_file {
	__s64 go_g_slot; /* as in struct pk_go_runtime; an address is given as if it were a file offset in the code */
	__u16 go_g_m, go_m_curg;
	__u16 root; /* PK_NO_PAGE: all of the file has `rule` */
	__u8 rule;
	__u8 go_slot_kind;
	__u8 build_id[PROBEKIT_BUILD_ID_SIZE];
	__u32 has_build_id;
};

/* The high bits of the frames in a struct pk_walked_stack that was unwound by tables. */
#define PK_FRAME_IS_EXACT (1ULL << 63) /* it is not the address after a call */
#define PK_FRAME_IS_OUTERMOST (1ULL << 62)
#define PK_FRAME_ENDS_PART (1ULL << 61) /* this is only the inner part of deeper stacks */
#define PK_FRAME_ADDRESS(frame) ((frame) & (PK_FRAME_ENDS_PART - 1))

#define PK_MAX_UNWOUND_FRAMES 1024
