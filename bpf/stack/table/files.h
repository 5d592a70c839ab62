/*
 * Finds the table for an address. Tables are filed under the inode that the address is mapped from, which is looked up
 * in the kernel's own tree of mappings. So nothing is stored for each process, and dlopen, dlclose, fork and exec are
 * followed at once, even when there is no tracer.
 */
#pragma once

#include "stack/id.h"
#include "stack/table/build_id.h"

MAP(table_files, HASH, sizeof(__u64), sizeof(struct pk_table_file), BPF_F_NO_PREALLOC);

struct pk_file_keys identified_file = { 0 };

static __always_inline __u64 inode_key(const struct inode *inode)
{
	return mix(mix((__u64)BPF_CORE_READ(inode, i_sb), BPF_CORE_READ(inode, i_ino)),
		   BPF_CORE_READ(inode, i_generation));
}

static __always_inline __u64 file_key(const struct inode *inode)
{
	return mix(inode_key(inode), change_time(inode));
}

/* An upgrade unlinks a file that is still in use, which changes its key. A pin has no tracer to file it again. */
static __always_inline __u64 unlinked_file_key(const struct inode *inode)
{
	return mix(mix(inode_key(inode), modification_time(inode)), BPF_CORE_READ(inode, i_size));
}

/*
 * On overlayfs and btrfs, stat() does not describe the inode that is mapped. So the tracer maps the file itself, and
 * asks for the keys of what is at that address.
 */
static __always_inline void identify_own_mapping(__u64 address)
{
	struct task_struct *task = current_task();
	const struct vm_area_struct *vma = (const void *)pk_find_vma((__u64)BPF_CORE_READ(task, mm), address);
	const struct inode *inode = BPF_CORE_READ(vma, vm_file, f_inode);

	identified_file.key = inode ? file_key(inode) : 0;
	identified_file.unlinked_key = unlinked_file_key(inode);
}

static __always_inline void find_table(struct code *code, const struct inode *inode)
{
	__u64 key = code->key; /* Linux 6.1 takes a key only from the stack or a map */
	const struct pk_table_file *file = bpf_map_lookup_elem(&table_files, &key);

	if (!file && settings.stacks == PK_STACKS_BUILD_ID && inode && !BPF_CORE_READ(inode, i_nlink)) {
		key = unlinked_file_key(inode);
		file = bpf_map_lookup_elem(&table_files, &key);
	}
	if (file)
		code->file = *file;
	else
		code->file.rule = PK_RULE_NO_TABLE;
}

/* Fills in the current mapping. Its rule is left as PK_RULE_NOT_CODE unless the program can have code there. */
GLOBAL int pk_describe_code(struct table_walk *walk, __u64 vma_address)
{
	const struct vm_area_struct *vma = (const void *)vma_address;

	if (!walk || !settings.has_unwind_tables)
		return 0;
	const struct mm_struct *mm = (const void *)walk->mm;
	struct code *code = current_code(walk);
	__u64 flags = BPF_CORE_READ(vma, vm_flags);
	const struct inode *inode = BPF_CORE_READ(vma, vm_file, f_inode);

	if (!(flags & VM_EXEC))
		return 0;
	code->start = BPF_CORE_READ(vma, vm_start);
	code->end = BPF_CORE_READ(vma, vm_end);
	if (inode && !(flags & VM_SHARED)) {
		code->key = file_key(inode);
		code->base = code->start - BPF_CORE_READ(vma, vm_pgoff) * settings.page_size;
	} else if (inode || !BPF_CORE_READ(vma, vm_ops)) {
		code->file.rule = PK_RULE_FRAME_POINTER; /* a JIT compiler's code */
		return 0;
	} else if (code->start == (__u64)BPF_CORE_READ(mm, context.vdso)) {
		code->key = walk->word_size == sizeof(__u32) ? PK_VDSO_32_KEY : PK_VDSO_KEY;
		code->base = code->start;
	} else {
		return 0; /* the kernel's pages for uprobes */
	}
	find_table(code, inode);
	return 0;
}

/* Makes the mapping that holds the address the current one. */
GLOBAL int pk_enter_code(struct scratch *scratch, struct table_walk *walk, __u64 address)
{
	if (!scratch || !walk || !settings.has_unwind_tables)
		return 0;
#pragma unroll
	for (int i = 0; i < REMEMBERED_MAPPINGS; i++) {
		if (is_in_range(address, walk->mappings[i].start, walk->mappings[i].end)) {
			walk->current = i;
			return 0;
		}
	}
	walk->current = walk->next_to_forget++ % REMEMBERED_MAPPINGS;
	*current_code(walk) = (struct code){ 0 };
	__u64 vma = pk_find_vma(walk->mm, address);

	if (vma == TREE_WAS_CHANGING)
		vma = pk_find_vma(walk->mm, address);
	if (vma == TREE_WAS_CHANGING)
		current_code(walk)->file.rule = PK_RULE_NEEDS_COPY;
	else if (vma)
		pk_describe_code(walk, vma);
	if (current_code(walk)->file.rule != PK_RULE_NO_TABLE)
		return 0;
	/* The table may be there by the next hit. */
	walk->generation = 0;
	if (settings.stacks == PK_STACKS_BUILD_ID)
		pk_read_build_id(scratch, walk);
	return 0;
}

/* Changes whenever the running process's mappings do. 0 where the kernel does not count that, as before Linux 6.4. */
static __always_inline __u64 mappings_generation(void)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct mm_struct___6_4 *plain = (const void *)task->mm;
	const struct mm_struct___6_14 *wrapped = (const void *)plain;
	__u64 changes;

	if (bpf_core_field_exists(wrapped->mm_lock_seq))
		changes = wrapped->mm_lock_seq.sequence;
	else if (bpf_core_field_exists(plain->mm_lock_seq))
		changes = (__u32)plain->mm_lock_seq;
	else
		return 0;
	return mix(mix(task->tgid, task->group_leader->start_time), task->self_exec_id << 32 | changes);
}

/* A look-up costs as much as a dozen frames, so the last hit's mappings are kept if they are sure to hold. */
static __always_inline void forget_stale_mappings(const struct scratch *scratch, struct table_walk *walk)
{
	__u64 generation = is_for_sleeper(scratch) ? 0 : mappings_generation();

	if (generation && generation == walk->generation)
		return;
	struct task_struct *task = task_of(scratch);
	const struct mm_struct *mm = BPF_CORE_READ(task, mm);

	walk->generation = generation;
	walk->mm = (__u64)mm;
	walk->trampoline = BPF_CORE_READ(mm, uprobes_state.xol_area, vaddr) & RETURN_ADDRESS_MASK;
#pragma unroll
	for (int i = 0; i < REMEMBERED_MAPPINGS; i++) {
		walk->mappings[i].start = 0;
		walk->mappings[i].end = 0;
	}
}
