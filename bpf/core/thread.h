/* What is remembered about a thread between hits: its gates, marks and phases. */
#pragma once

#include "core/scratch.h"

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
	__u64 within_depth;    /* of the outermost call; 0 when outside */
	__u64 within_function; /* its site's address */
	__u32 within_return;   /* the low half of its return address */
	__u8 within_is_kernel, switched_by_kernel;
	__u16 phase_count;
	__u32 phases_dropped; /* open, but nested too deeply to be kept */
	/* A sample can interrupt a mark's change. So each has two copies, and a change fills the one not in use. */
	__u8 copy_in_use[PK_MAX_MARKS];
	struct mark marks[2 * PK_MAX_MARKS];
	struct phase phases[PK_MAX_OPEN_PHASES];
	char mark_texts[]; /* one for each copy; the loader adds their room to the map's values */
};

/* Keyed by the task's address: a tid can change at exec, and is 0 for every idle task. */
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

static __always_inline struct thread *find_or_add_thread(void)
{
	struct thread *thread = find_thread();
	__u64 task = bpf_get_current_task();
	void *empty = element(&zeros, 0);

	/* Nothing would remove the record of a task that is already past its exit. */
	if (thread || !empty || task_has_flag(current_task(), PF_EXITING))
		return thread;
	bpf_map_update_elem(&threads, &task, empty, BPF_NOEXIST);
	thread = find_thread();
	if (!thread)
		COUNT(untracked);
	return thread;
}
