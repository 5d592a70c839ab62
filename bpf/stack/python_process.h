/*
 * Finds a process's interpreter, and a thread's state in it.
 *
 * User space only says which files hold an interpreter. BPF looks for those among a process's mappings at its first
 * stack, so a new process has Python frames from its start, however busy the tracer is.
 *
 * Where CPython keeps the running thread's state depends on its version, on the C library and on how it was linked.
 * But each state is also on a list, with its thread's pthread_t. So the list is searched once for each thread.
 */
#pragma once

#include "stack/mapping_lookup.h"
#include "stack/python_memory.h"

/* A leaf of the tree of mappings has up to 16 slots. */
#define MAX_SCANNED_LEAVES 512
#define MAX_SCANNED_THREADS 8192
/* A pthread_t is the thread pointer on x86, and the struct that ends there on arm64. */
#define MAX_PTHREAD_SIZE 4096

/* A load bias is a multiple of the page size, which leaves room in the same word for the file's index. */
#define NO_INTERPRETER 0
#define FOUND_INTERPRETER(bias, index) ((bias) | PK_MAX_PYTHON_FILES | (index))
#define INTERPRETER_BIAS(found) ((found) & -(__u64)PK_PAGE_SIZE)
#define INTERPRETER_INDEX(found) ((found) % PK_MAX_PYTHON_FILES)

struct file_match {
	struct python_scratch *python;
	const struct vm_area_struct *vma;
	__u64 size;
};

static long match_file(__u32 index, struct file_match *match)
{
	const struct pk_python_file *file = &python_files.files[at_most(index, PK_MAX_PYTHON_FILES - 1)];
	const struct vm_area_struct *vma = match->vma;

	if (file->size != match->size || file->inode != (__u32)BPF_CORE_READ(vma, vm_file, f_inode, i_ino))
		return 0;
	__u64 start = BPF_CORE_READ(vma, vm_start);
	__u64 offset = file->code_offset - BPF_CORE_READ(vma, vm_pgoff) * python_files.page_size;

	if (offset >= BPF_CORE_READ(vma, vm_end) - start)
		return 0;
	match->python->found_file = FOUND_INTERPRETER(start + offset - file->code_address, index);
	return 1;
}

static long check_slot(__u32 slot, struct python_walk *walk)
{
	struct python_scratch *python = walk->python;
	const struct vm_area_struct *vma = (const void *)kernel_word((const __u64 *)python->slots + slot);

	if (!vma || !(BPF_CORE_READ(vma, vm_flags) & VM_EXEC))
		return 0;
	struct file_match match = { python, vma, BPF_CORE_READ(vma, vm_file, f_inode, i_size) };

	bpf_loop(python_files.count, match_file, &match, 0);
	return python->found_file ? 1 : 0;
}

/* As descend() in stack/mapping_lookup.h, but it also learns where the leaf's addresses end. */
static long descend_to_leaf(__u32 level __attribute__((unused)), struct python_walk *walk)
{
	struct python_scratch *python = walk->python;
	__u64 node = python->node & ~MAPLE_NODE_MASK, type = MAPLE_TYPE_OF(python->node);
	const __u64 *pivots = (const __u64 *)(node + bpf_core_field_offset(struct maple_range_64, pivot));

	python->last_slot = last_slot((const void *)node, type == MAPLE_ARANGE_64);
	python->slots = node + (type == MAPLE_ARANGE_64 ? bpf_core_field_offset(struct maple_arange_64, slot)
							: bpf_core_field_offset(struct maple_range_64, slot));
	if (type == MAPLE_LEAF_64)
		return 1;
	__u64 slot = find_slot(pivots, python->last_slot, python->scan_address);

	if (slot != python->last_slot)
		python->leaf_end = kernel_word(pivots + slot);
	python->node = kernel_word((const __u64 *)python->slots + slot);
	return 0;
}

static long scan_leaf(__u32 index __attribute__((unused)), struct python_walk *walk)
{
	struct python_scratch *python = walk->python;

	python->node = python->root;
	python->leaf_end = ~0ULL;
	bpf_loop(MAX_TREE_HEIGHT, descend_to_leaf, walk, 0);
	bpf_loop(at_most(python->last_slot, MAPLE_RANGE64_PIVOTS) + 1, check_slot, walk, 0);
	python->scan_address = python->leaf_end + 1;
	return python->found_file || !python->scan_address ? 1 : 0;
}

/*
 * Gives a FOUND_INTERPRETER, or NO_INTERPRETER. An entry of the cache has that and a tag, which is a hash of it and of
 * all that it depends on. So an entry that is another process's, or half written, is only a miss.
 */
GLOBAL __u64 pk_find_interpreter(struct scratch *scratch, struct python_scratch *python)
{
	if (!scratch || !python || !settings.has_python)
		return NO_INTERPRETER;
	struct task_struct *task = task_of(scratch);
	const struct mm_struct *mm = BPF_CORE_READ(task, mm);
	struct python_cache_entry *cached =
		element(&python_cache, PK_PYTHON_SENT_ENTRIES + scratch->pid % PK_PYTHON_PROCESS_ENTRIES);

	if (!cached || !bpf_core_field_exists(mm->mm_mt))
		return NO_INTERPRETER;
	__u64 process = mix(mix(scratch->pid, BPF_CORE_READ(task, group_leader, start_time)),
			    BPF_CORE_READ(task, self_exec_id));
	/*
	 * A process may load an interpreter later, and so change the amount of its code. And as the tree is read with
	 * no lock, a scan can miss a mapping; so one that found nothing is believed only for about a second.
	 */
	__u64 circumstances = mix(BPF_CORE_READ(mm, exec_vm), python_files.count << 32 | bpf_ktime_get_ns() >> 30);
	__u64 found = *(volatile __u64 *)&cached->words[0];

	if (cached->words[1] == mix(process, found ?: circumstances))
		return found;
	struct python_walk walk = { scratch, python };

	python->root = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
	python->scan_address = 0;
	python->found_file = NO_INTERPRETER;
	bpf_loop(MAX_SCANNED_LEAVES, scan_leaf, &walk, 0);
	cached->words[0] = python->found_file;
	cached->words[1] = mix(process, python->found_file ?: circumstances);
	return python->found_file;
}

/* Where the state of the thread with this pthread_t was last seen. What is found there is always checked. */
static __always_inline __u64 *cached_thread(const struct scratch *scratch, __u64 thread_id)
{
	__u64 hash = mix(scratch->pid, thread_id);
	struct python_cache_entry *entry = element(&python_cache, PK_PYTHON_SENT_ENTRIES + PK_PYTHON_PROCESS_ENTRIES +
									  (hash >> 32) % PK_PYTHON_THREAD_ENTRIES);

	return entry ? &entry->words[hash % CACHE_ENTRY_WORDS] : NULL;
}

static __always_inline bool has_frames(const struct python_scratch *python)
{
	return python->frame || python->outer_frame;
}

/*
 * Leaves the innermost frame in python->frame, if the state is this thread's. Another state can have the same
 * pthread_t, such as that of a thread which this one is starting, but then it has no frame.
 */
GLOBAL int pk_try_thread_state(struct scratch *scratch, struct python_scratch *python, __u64 state)
{
	if (!scratch || !python || !settings.has_python || !state)
		return false;
	const struct pk_python_layout *layout = &python->layout;
	__u64 id = pk_python_word(scratch, state + layout->thread_id);
	__u64 *cached = cached_thread(scratch, id);

	/* Noting each thread that is passed keeps many threads from each searching the whole list. */
	if (python->thread_pointer - id >= MAX_PTHREAD_SIZE) {
		if (cached && id)
			*cached = state;
		return false;
	}
	python->entry_mark = layout->c_frame ? pk_python_word(scratch, state + layout->c_frame) : state;
	python->frame = pk_python_word(scratch, python->entry_mark + layout->current_frame);
	if (layout->c_frame) {
		/* `previous` comes right after `current_frame`. */
		__u64 outer = pk_python_word(scratch, python->entry_mark + layout->current_frame + sizeof(__u64));

		python->outer_frame = outer ? pk_python_word(scratch, outer + layout->current_frame) : 0;
	}
	cached = cached_thread(scratch, python->thread_pointer);
	if (cached && has_frames(python))
		*cached = state;
	return has_frames(python);
}

static long try_next_thread(__u32 step __attribute__((unused)), struct python_walk *walk)
{
	struct python_scratch *python = walk->python;
	const struct pk_python_layout *layout = &python->layout;

	if (python->thread) {
		if (pk_try_thread_state(walk->scratch, python, python->thread))
			return 1;
		python->thread = pk_python_word(walk->scratch, python->thread + layout->next_thread);
		return 0;
	}
	if (!python->interpreter)
		return 1;
	python->thread = pk_python_word(walk->scratch, python->interpreter + layout->first_thread);
	python->interpreter = pk_python_word(walk->scratch, python->interpreter + layout->next_interpreter);
	return 0;
}

/* Leaves the thread's innermost frame in python->frame, and gives whether it has one. */
GLOBAL int pk_find_python_frame(struct scratch *scratch, struct python_scratch *python)
{
	if (!scratch || !python || !settings.has_python)
		return false;
	const struct pk_python_layout *layout = &python->layout;
	struct python_walk walk = { scratch, python };

	python->frame = 0;
	python->outer_frame = 0;
	python->thread = 0;
	python->thread_pointer = thread_pointer(task_of(scratch), false);
	python->interpreter = pk_python_word(scratch, python->runtime + layout->first_interpreter);
	const __u64 *cached = cached_thread(scratch, python->thread_pointer);

	if (!cached || !python->interpreter)
		return false;
	/* With subinterpreters a thread can have frames in several states. The list has the main interpreter last. */
	if (pk_python_word(scratch, python->interpreter + layout->next_interpreter) ||
	    !pk_try_thread_state(scratch, python, *cached))
		bpf_loop(MAX_SCANNED_THREADS, try_next_thread, &walk, 0);
	return has_frames(python);
}
