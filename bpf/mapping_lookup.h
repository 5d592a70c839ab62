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

#include "mm.h"
#include "task.h"

/* A tree of this height holds millions of mappings. */
#define MAX_TREE_HEIGHT 8
#define LOOKUP_TRIES 3
/* All of a node's would not fit the 512 bytes of stack that a chain of calls may take. */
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
	__u64 entry; /* a node, until `is_at_leaf` */
	__u64 is_at_leaf;
};

/* Slot N holds the addresses up to pivot N, and the last slot those that are left. */
static __always_inline __u64 find_slot(const __u64 *node_pivots, __u64 count, __u64 address)
{
	__u64 pivots[PIVOTS_AT_ONCE];

#pragma unroll
	for (__u64 slot = 0; slot < MAPLE_RANGE64_PIVOTS; slot++) {
		if (slot % PIVOTS_AT_ONCE == 0)
			bpf_probe_read_kernel(pivots, sizeof(pivots), node_pivots + slot);
		if (slot == count || pivots[slot % PIVOTS_AT_ONCE] >= address)
			return slot;
	}
	return MAPLE_RANGE64_PIVOTS;
}

static long descend(__u32 level __attribute__((unused)), struct tree_walk *walk)
{
	__u64 node = walk->entry & ~MAPLE_NODE_MASK, type = MAPLE_TYPE_OF(walk->entry);
	bool is_short = type == MAPLE_ARANGE_64;
	__u64 slot = find_slot((const __u64 *)(node + bpf_core_field_offset(struct maple_range_64, pivot)),
			       is_short ? MAPLE_ARANGE64_PIVOTS : MAPLE_RANGE64_PIVOTS, walk->address);
	__u64 slots = node + (is_short ? bpf_core_field_offset(struct maple_arange_64, slot)
				       : bpf_core_field_offset(struct maple_range_64, slot));

	walk->entry = kernel_word((const __u64 *)slots + slot);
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
		return BPF_CORE_READ(split, i_ctime_sec) << 32 | BPF_CORE_READ(split, i_ctime_nsec);
	if (bpf_core_field_exists(hidden->__i_ctime))
		return BPF_CORE_READ(hidden, __i_ctime.tv_sec) << 32 | BPF_CORE_READ(hidden, __i_ctime.tv_nsec);
	if (bpf_core_field_exists(plain->i_ctime))
		return BPF_CORE_READ(plain, i_ctime.tv_sec) << 32 | BPF_CORE_READ(plain, i_ctime.tv_nsec);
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

/* False if the tree was being changed, so that what it led to makes no sense. */
STAGE int pk_look_up_mapping(struct code_mapping *mapping, __u64 mm_address, __u64 address)
{
	const struct mm_struct *mm = (const struct mm_struct *)mm_address;

	if (!mapping || settings.stacks == PK_STACKS_NONE || !bpf_core_field_exists(mm->mm_mt))
		return false;
	struct tree_walk walk = { address, (__u64)BPF_CORE_READ(mm, mm_mt.ma_root), false };

	bpf_loop(MAX_TREE_HEIGHT, descend, &walk, 0);
	const struct vm_area_struct *vma = (const struct vm_area_struct *)walk.entry;

	if (!walk.is_at_leaf || !vma)
		return walk.is_at_leaf;
	__u64 start = BPF_CORE_READ(vma, vm_start), end = BPF_CORE_READ(vma, vm_end);

	if (BPF_CORE_READ(vma, vm_mm) != mm || address < start || address >= end)
		return false;
	mapping->start = start;
	mapping->end = end;
	identify_code(vma, mapping);
	if (!mapping_lookup_works)
		mapping_lookup_works = true;
	return true;
}

static __always_inline void find_code_mapping(struct code_mapping *mapping, __u64 mm, __u64 address)
{
	*mapping = (struct code_mapping){ 0 };
	for (int try = 0; try < LOOKUP_TRIES; try++)
		if (pk_look_up_mapping(mapping, mm, address))
			return;
	/* This hit then shares its stack with no other, and is named by what was mapped at its own time. */
	if (mapping_lookup_works)
		mapping->identity = bpf_ktime_get_ns();
}
