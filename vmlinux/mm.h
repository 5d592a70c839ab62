/* The kernel's types on the way from an address to the file that is mapped there. */
#pragma once

#include "kernel.h"

#define VM_EXEC 0x4
#define VM_SHARED 0x8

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
} RELOCATED;

struct timespec64 {
	long long tv_sec;
	long tv_nsec;
} RELOCATED;

struct inode___6_1 {
	struct timespec64 i_ctime;
} RELOCATED;

struct inode___6_6 {
	struct timespec64 __i_ctime;
} RELOCATED;

struct inode___6_11 {
	long long i_ctime_sec;
	__u32 i_ctime_nsec;
} RELOCATED;
