/* The kernel's types, cut down to the fields in use. CO-RE finds each field's place in the running kernel. */
#pragma once

#include <linux/types.h>

#define RELOCATED __attribute__((preserve_access_index))

#include "arch.h"

#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000
#define SIGNAL_GROUP_EXIT 0x00000004
#define MAX_PID_NS_LEVEL 32

typedef struct {
	int counter;
} atomic_t;

struct list_head {
	struct list_head *next;
} RELOCATED;

typedef struct {
	unsigned int val;
} kuid_t;

struct cred {
	kuid_t uid;
} RELOCATED;

struct ns_common {
	unsigned int inum;
} RELOCATED;

struct pid_namespace {
	struct ns_common ns;
} RELOCATED;

struct upid {
	int nr;
	struct pid_namespace *ns;
} RELOCATED;

struct pid {
	unsigned int level;
	struct upid numbers[1];
} RELOCATED;

struct inode {
	unsigned long i_ino;
	long long i_size;
	void *i_sb;
	__u32 i_generation, i_nlink;
} RELOCATED;

struct file {
	struct inode *f_inode;
	void *private_data;
} RELOCATED;

struct fdtable {
	struct file **fd;
} RELOCATED;

struct files_struct {
	struct fdtable *fdt;
} RELOCATED;

struct xol_area {
	unsigned long vaddr;
} RELOCATED;

struct uprobes_state {
	struct xol_area *xol_area;
} RELOCATED;

struct return_instance {
	unsigned long func, stack, orig_ret_vaddr;
	struct return_instance *next;
} RELOCATED;

struct uprobe_task {
	struct return_instance *return_instances;
	unsigned int depth;
} RELOCATED;

struct maple_tree {
	void *ma_root;
} RELOCATED;

typedef struct {
	void *vdso;
} RELOCATED mm_context_t;

struct mm_struct {
	mm_context_t context;
	struct maple_tree mm_mt;
	unsigned long start_code, end_code, end_data, start_stack, exec_vm;
	unsigned long start_brk, brk, mmap_base;
	struct file *exe_file;
	struct uprobes_state uprobes_state;
} RELOCATED;

struct signal_struct {
	atomic_t live;
	struct list_head thread_head;
	unsigned int flags;
} RELOCATED;

struct kernfs_node {
	__u64 id;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
} RELOCATED;

struct css_set {
	struct cgroup *dfl_cgrp;
} RELOCATED;

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_WAKING 0x200
#define TASK_NOLOAD 0x400

struct sched_info {
	unsigned long long last_arrival, last_queued;
} RELOCATED;

struct sched_entity {
	__u64 exec_start, sum_exec_runtime, prev_sum_exec_runtime;
} RELOCATED;

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
	struct sched_info sched_info;
	struct sched_entity se;
	void *stack;
	int on_cpu;
	struct list_head tasks, thread_node;
	unsigned long nvcsw, nivcsw, min_flt, maj_flt;
	const struct cred *cred;
	struct css_set *cgroups;
	char comm[16];
	unsigned int flags;
	struct mm_struct *mm;
	int pid, tgid, exit_state;
	__u64 start_time, self_exec_id;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct uprobe_task *utask;
	struct files_struct *files;
	struct thread_struct thread;
} RELOCATED;
