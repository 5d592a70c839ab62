/*
 * Finds which file is mapped at an address, so that a stack is identified by its code and not by its addresses: after
 * dlclose and dlopen, another library can be at the same ones.
 *
 * bpf_find_vma() cannot serve. It fails while any thread holds mmap_lock for writing, and with interrupts off, as in a
 * sample, it works once a hit. A count of the process's changes would need a probe that the whole machine pays for,
 * and would give each stack a new identity at every change. So this reads the mm's maple tree as the kernel's
 * mtree_lookup_walk() does, but with no lock. Every read is a checked one, and the result is believed only if the VMA
 * itself says that it is this process's and holds the address.
 */
#pragma once

#include "core/task.h"
#include "mm.h"

/* A tree of this height holds millions of mappings. */
#define MAX_TREE_HEIGHT 8
#define LOOKUP_TRIES 3
#define MAX_SLOT_SHIFT 2
/* In place of a VMA: what the tree led to made no sense. */
#define TREE_WAS_CHANGING 1
/* A node's pivots are read a few at a time, to save BPF stack. */
#define PIVOTS_AT_ONCE 5

/* Where no file is mapped, `identity` and `base` are 0. */
struct code_mapping {
	__u64 start, end;
	__u64 identity; /* a hash of the file, its version, and the part of it that starts at `base` */
	__u64 base;
};

/* Until a look-up has worked, a failure may only mean that this kernel keeps its mappings in some other way. */
__u32 mapping_lookup_works = 0;

struct tree_walk {
	__u64 address;
	__u64 node;
	__u64 slots, slot; /* the address of the last node's slots, and the index of the one to follow */
	__u64 is_at_leaf;
};

/* Slot N holds the addresses up to pivot N, and the last slot those that are left. */
static __always_inline __u64 find_slot(const __u64 *node_pivots, __u64 last, __u64 address)
{
	__u64 pivots[PIVOTS_AT_ONCE];

#pragma unroll
	for (__u64 slot = 0; slot < MAPLE_RANGE64_PIVOTS; slot++) {
		if (slot % PIVOTS_AT_ONCE == 0)
			bpf_probe_read_kernel(pivots, sizeof(pivots), node_pivots + slot);
		if (slot == last || pivots[slot % PIVOTS_AT_ONCE] >= address)
			return slot;
	}
	return MAPLE_RANGE64_PIVOTS;
}

/* The last slot in use, whose pivot Linux 6.1 may leave unset. A full node of the wider kind has no room to say. */
static __always_inline __u64 last_slot(const void *node, bool is_short)
{
	const struct maple_arange_64 *short_node = node;
	const struct maple_range_64 *wide_node = node;

	if (is_short)
		return BPF_CORE_READ(short_node, meta.end);
	return BPF_CORE_READ(wide_node, pivot[MAPLE_RANGE64_PIVOTS - 1]) ? MAPLE_RANGE64_PIVOTS
									 : BPF_CORE_READ(wide_node, meta.end);
}

static long descend(__u32 level __attribute__((unused)), struct tree_walk *walk)
{
	__u64 node = walk->node & ~MAPLE_NODE_MASK, type = MAPLE_TYPE_OF(walk->node);
	bool is_short = type == MAPLE_ARANGE_64;

	walk->slot = find_slot((const __u64 *)(node + bpf_core_field_offset(struct maple_range_64, pivot)),
			       last_slot((const void *)node, is_short), walk->address);
	walk->slots = node + (is_short ? bpf_core_field_offset(struct maple_arange_64, slot)
				       : bpf_core_field_offset(struct maple_range_64, slot));
	walk->node = kernel_word((const __u64 *)walk->slots + walk->slot);
	walk->is_at_leaf = type == MAPLE_LEAF_64;
	return walk->is_at_leaf ? 1 : 0;
}

/* Writing a file in place keeps its inode, but moves this. */
static __always_inline __u64 change_time(const struct inode *inode)
{
	const struct inode___6_11 *split = (const void *)inode;
	const struct inode___6_6 *hidden = (const void *)inode;
	const struct inode___6_1 *plain = (const void *)inode;

	if (bpf_core_field_exists(split->i_ctime_sec))
		return BPF_CORE_READ(split, i_ctime_sec) << 32 |
		       (BPF_CORE_READ(split, i_ctime_nsec) & ~I_CTIME_QUERIED);
	if (bpf_core_field_exists(hidden->__i_ctime))
		return BPF_CORE_READ(hidden, __i_ctime.tv_sec) << 32 | BPF_CORE_READ(hidden, __i_ctime.tv_nsec);
	if (bpf_core_field_exists(plain->i_ctime))
		return BPF_CORE_READ(plain, i_ctime.tv_sec) << 32 | BPF_CORE_READ(plain, i_ctime.tv_nsec);
	return 0;
}

static __always_inline __u64 modification_time(const struct inode *inode)
{
	const struct inode___6_11 *split = (const void *)inode;
	const struct inode___6_7 *hidden = (const void *)inode;
	const struct inode___6_1 *plain = (const void *)inode;

	if (bpf_core_field_exists(split->i_mtime_sec))
		return BPF_CORE_READ(split, i_mtime_sec) << 32 | BPF_CORE_READ(split, i_mtime_nsec);
	if (bpf_core_field_exists(hidden->__i_mtime))
		return BPF_CORE_READ(hidden, __i_mtime.tv_sec) << 32 | BPF_CORE_READ(hidden, __i_mtime.tv_nsec);
	if (bpf_core_field_exists(plain->i_mtime))
		return BPF_CORE_READ(plain, i_mtime.tv_sec) << 32 | BPF_CORE_READ(plain, i_mtime.tv_nsec);
	return 0;
}

static __always_inline void identify_code(const struct vm_area_struct *vma, struct code_mapping *mapping)
{
	__u64 flags = BPF_CORE_READ(vma, vm_flags);
	const struct inode *inode = BPF_CORE_READ(vma, vm_file, f_inode);

	if (!inode)
		return;
	__u64 file = mix((__u64)BPF_CORE_READ(inode, i_sb), BPF_CORE_READ(inode, i_ino));

	/* Shared code is a JIT compiler's, whose file changes all the time, and whose names go by address. */
	if (flags & VM_SHARED) {
		mapping->identity = file;
		return;
	}
	/* Only a false frame points into data, whose file may well be written all the time. */
	if (flags & VM_EXEC)
		file = mix(mix(file, BPF_CORE_READ(inode, i_generation)), change_time(inode));
	mapping->identity = mix(file, BPF_CORE_READ(vma, vm_pgoff));
	mapping->base = mapping->start;
}

static __always_inline bool vma_holds(const struct vm_area_struct *vma, const struct mm_struct *mm, __u64 address)
{
	if (!vma || address < BPF_CORE_READ(vma, vm_start) || address >= BPF_CORE_READ(vma, vm_end) ||
	    BPF_CORE_READ(vma, vm_mm) != mm)
		return false;
	if (!mapping_lookup_works)
		mapping_lookup_works = true;
	return true;
}

/* Tells a true hole, which a false frame may point into, from one that a change of the tree shows for a moment. */
static __always_inline bool is_readable(__u64 address)
{
	char byte;

	return bpf_probe_read_user(&byte, sizeof(byte), (const void *)address) == 0;
}

/* Gives the address of the vm_area_struct, 0 for a hole, or TREE_WAS_CHANGING. */
GLOBAL __u64 pk_find_vma(__u64 mm_address, __u64 address)
{
	const struct mm_struct *mm = (const struct mm_struct *)mm_address;

	if (settings.stacks == PK_STACKS_NONE || !bpf_core_field_exists(mm->mm_mt))
		return TREE_WAS_CHANGING;
	struct tree_walk walk = { address, .node = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root) };

	bpf_loop(MAX_TREE_HEIGHT, descend, &walk, 0);
	if (!walk.is_at_leaf)
		return TREE_WAS_CHANGING;
	/* A leaf that is changed in place has its new pivots before its slots have moved, by up to two places. */
	for (__u64 try = 0; try <= 2 * MAX_SLOT_SHIFT; try++) {
		__u64 slot = try % 2 ? walk.slot - (try + 1) / 2 : walk.slot + try / 2;
		__u64 vma = slot <= MAPLE_RANGE64_PIVOTS ? kernel_word((const __u64 *)walk.slots + slot) : 0;

		if (vma_holds((const void *)vma, mm, address))
			return vma;
	}
	return !walk.node && !is_readable(address) ? 0 : TREE_WAS_CHANGING;
}

GLOBAL int pk_describe_mapping(struct code_mapping *mapping, __u64 vma_address)
{
	const struct vm_area_struct *vma = (const void *)vma_address;

	if (!mapping || !vma || settings.stacks == PK_STACKS_NONE || settings.has_unwind_tables)
		return 0;
	mapping->start = BPF_CORE_READ(vma, vm_start);
	mapping->end = BPF_CORE_READ(vma, vm_end);
	identify_code(vma, mapping);
	return 0;
}

static __always_inline void find_code_mapping(struct code_mapping *mapping, __u64 mm, __u64 address)
{
	*mapping = (struct code_mapping){ 0 };
	for (int try = 0; try < LOOKUP_TRIES; try++) {
		__u64 vma = pk_find_vma(mm, address);

		if (vma != TREE_WAS_CHANGING) {
			pk_describe_mapping(mapping, vma);
			return;
		}
	}
	/* This hit then shares its stack with no other, and is named by what was mapped at its own time. */
	if (mapping_lookup_works)
		mapping->identity = bpf_ktime_get_ns();
}
