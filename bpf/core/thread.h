/*
 * What is remembered about a thread between hits: its gates, marks and phases. In a Go program their owner is the
 * goroutine, which has a record of the same kind, and the thread only while it works for none.
 */
#pragma once

#include "core/goroutine.h"

enum mark_state {
	MARK_NONE,
	MARK_UNREADABLE,
	MARK_NUMBER,
	MARK_TEXT,
};

struct mark {
	__u64 value;
	__u16 state, is_negative, is_cut;
};

struct phase {
	__u64 depth;
	__u64 id;
};

struct thread {
	struct pk_gate gate;
	__u64 goroutine_id;	    /* Go reuses a `g`, but gives it a new id */
	__u64 within_depth;	    /* of the outermost call; 0 when outside */
	__u64 within_function;	    /* its site's address */
	__u64 within_caller;	    /* in Go: its caller's frame pointer, down from the stack's top */
	__u32 within_caller_return; /* in Go: the low half of its caller's return address */
	__u32 within_return;	    /* the low half of its return address */
	__u8 within_is_kernel, switched_by_kernel;
	__u16 phase_count;
	__u32 phases_dropped; /* open, but nested too deeply to be kept */
	/* A sample can interrupt a mark's change. So each has two copies, and a change fills the one not in use. */
	__u8 copy_in_use[PK_MAX_MARKS];
	struct mark marks[2 * PK_MAX_MARKS];
	struct phase phases[PK_MAX_OPEN_PHASES];
	char mark_texts[]; /* one for each copy; the loader adds their room to the map's values */
};

/*
 * Keyed by the task's address: a tid can change at exec, and is 0 for every idle task. A goroutine's key is lower than
 * any such address: see goroutine_key().
 */
HASH(threads, __u64, struct thread);

/* `which` is 0 for the copy in use, and 1 for the other. */
static __always_inline __u64 mark_copy(const struct thread *thread, __u32 mark, __u32 which)
{
	return at_most(2 * mark + ((thread->copy_in_use[mark % PK_MAX_MARKS] ^ which) & 1), 2 * PK_MAX_MARKS - 1);
}

static __always_inline char *mark_text(struct thread *thread, __u64 copy)
{
	return thread->mark_texts +
	       at_most(copy * settings.mark_text_size, settings.mark_texts_size - settings.mark_text_size);
}

static __always_inline bool tracks_threads(void)
{
	return settings.has_switch || settings.has_within || settings.has_marks || settings.has_phases;
}

static __always_inline struct thread *find_thread(void)
{
	__u64 task = bpf_get_current_task();

	return bpf_map_lookup_elem(&threads, &task);
}

#define GOROUTINE_KEY_PID_SHIFT 40

/* A `g` has over 256 bytes, and a 48-bit address. With 0 for it, the key only marks a process that has such records. */
static __always_inline __u64 goroutine_key(__u32 pid, __u64 g)
{
	return (__u64)pid << GOROUTINE_KEY_PID_SHIFT | g >> 8;
}

static __always_inline __u64 owners_key(const struct scratch *scratch)
{
	return is_in_goroutine(scratch) ? goroutine_key(scratch->pid, scratch->goroutine.address)
					: (__u64)task_of(scratch);
}

/* A record that has just been added has no id yet. */
static __always_inline bool is_of_ended_goroutine(const struct scratch *scratch, const struct thread *thread)
{
	return is_in_goroutine(scratch) && thread->goroutine_id && thread->goroutine_id != scratch->goroutine.id;
}

static __always_inline struct thread *find_owner(const struct scratch *scratch)
{
	__u64 key = owners_key(scratch);
	struct thread *thread = has_lost_goroutine(scratch) ? NULL : bpf_map_lookup_elem(&threads, &key);

	return thread && !is_of_ended_goroutine(scratch, thread) ? thread : NULL;
}

static __always_inline struct thread *find_or_add_owner(const struct scratch *scratch)
{
	struct thread *thread = find_owner(scratch);
	void *empty = element(&zeros, 0);
	__u64 key;

	/* Nothing would remove the record of a task that is already past its exit. */
	if (thread || !empty || task_has_flag(task_of(scratch), PF_EXITING))
		return thread;
	if (is_in_goroutine(scratch)) {
		key = goroutine_key(scratch->pid, 0);
		bpf_map_update_elem(&threads, &key, empty, BPF_NOEXIST);
	}
	key = owners_key(scratch);
	bpf_map_update_elem(&threads, &key, empty, BPF_NOEXIST);
	thread = find_owner(scratch);
	if (!thread)
		COUNT(untracked);
	else if (is_in_goroutine(scratch))
		thread->goroutine_id = scratch->goroutine.id;
	return thread;
}
