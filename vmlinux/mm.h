/* The kernel's types on the way from an address to the file that is mapped there. */
#pragma once

#include "kernel.h"

#define VM_EXEC 0x4
#define VM_SHARED 0x8
/* From Linux 6.13, stat() sets this bit of i_ctime_nsec. */
#define I_CTIME_QUERIED (1U << 31)

/* The low byte of a pointer to a node holds the node's type. */
#define MAPLE_NODE_MASK 0xffULL
#define MAPLE_TYPE_OF(pointer) ((pointer) >> 3 & 0xf)
#define MAPLE_LEAF_64 1
#define MAPLE_ARANGE_64 3
#define MAPLE_RANGE64_PIVOTS 15
#define MAPLE_ARANGE64_PIVOTS 9

struct maple_metadata {
	unsigned char end;
} RELOCATED;

struct maple_range_64 {
	unsigned long pivot[MAPLE_RANGE64_PIVOTS];
	void *slot[MAPLE_RANGE64_PIVOTS + 1];
	struct maple_metadata meta;
} RELOCATED;

struct maple_arange_64 {
	unsigned long pivot[MAPLE_ARANGE64_PIVOTS];
	void *slot[MAPLE_ARANGE64_PIVOTS + 1];
	struct maple_metadata meta;
} RELOCATED;

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
	const void *vm_ops;
} RELOCATED;

/* mm_lock_seq counts the times that mmap_lock was taken for writing. */
struct mm_struct___6_4 {
	int mm_lock_seq;
} RELOCATED;

struct seqcount {
	unsigned int sequence;
} RELOCATED;

struct mm_struct___6_14 {
	struct seqcount mm_lock_seq;
} RELOCATED;

struct timespec64 {
	long long tv_sec;
	long tv_nsec;
} RELOCATED;

struct inode___6_1 {
	struct timespec64 i_ctime, i_mtime;
} RELOCATED;

struct inode___6_6 {
	struct timespec64 __i_ctime;
} RELOCATED;

struct inode___6_7 {
	struct timespec64 __i_mtime;
} RELOCATED;

struct inode___6_11 {
	long long i_ctime_sec, i_mtime_sec;
	__u32 i_ctime_nsec, i_mtime_nsec;
} RELOCATED;
