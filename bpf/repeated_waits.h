/*
 * A short cut for the exact --wall. A busy thread waits again and again at one place, in one state, and the stages cost
 * more than the switch itself. Where a wait's event depends only on the thread's instruction pointer and on a few words
 * of its memory, those are remembered. While they are the same, a wait only adds to the memo's count and time, which
 * reach the totals later under the first wait's event.
 *
 * The same address could come to mean other code, after a dlclose() or an exec. New code brings page faults, so a memo
 * ends at the thread's next fault; and at an age, in case another thread took them.
 */
#pragma once

#include "core/scratch.h"

#define LONGEST_MEMO_NS 20000000

HASH(wait_memos, __u32, struct pk_wait_memo);

static __always_inline struct pk_wait_memo *find_wait_memo(__u32 tid)
{
	return settings.repeats_waits ? bpf_map_lookup_elem(&wait_memos, &tid) : NULL;
}

/* These are direct loads, where BPF_CORE_READ() would call a helper for each. */
static __always_inline void note_place(struct pk_wait_place *place)
{
	struct task_struct *task = bpf_get_current_task_btf();

	place->faults = task->min_flt + task->maj_flt;
	place->ip = settings.stacks == PK_STACKS_NONE ? 0 : ((const __u64 *)bpf_task_pt_regs(task))[REG_IP];
}

/* For the running thread. Gives whether its wait is like the last, and has begun. */
static __always_inline bool repeat_wait(struct pk_wait_memo *memo, __u64 now)
{
	struct pk_wait_place place;

	note_place(&place);
	if (now > memo->until_ns || place.ip != memo->place.ip || place.faults != memo->place.faults)
		return false;
	for (__u32 i = 0; i < PK_MAX_LOGGED_LOADS && i < memo->log.load_count; i++) {
		const struct pk_logged_load *load = &memo->log.loads[i];
		__u64 word = 0;

		if (bpf_probe_read_user(&word, at_most(load->size, sizeof(word)), (const void *)load->address) ||
		    word != load->word)
			return false;
	}
	memo->since_ns = now;
	__sync_fetch_and_add(&memo->count, 1);
	return true;
}

/* Adds the time so far of a repeated wait to its memo. False if none is under way. */
static __always_inline bool time_repeated_wait(struct pk_wait_memo *memo, __u64 now, bool goes_on)
{
	/* User space and a context switch can get here at once. The exchange gives each moment to only one. */
	__u64 since = memo->since_ns;

	if (!goes_on)
		since = __sync_lock_test_and_set(&memo->since_ns, 0);
	else if (since && __sync_val_compare_and_swap(&memo->since_ns, since, now) != since)
		return false;
	if (since && now > since)
		__sync_fetch_and_add(&memo->total_ns, now - since);
	return since != 0;
}

/* Call it when the wait's event has been stored. */
static __always_inline void make_wait_memo(struct scratch *scratch)
{
	struct pk_wait_memo *memo = &scratch->wait_memo;

	/* Text was read too, or a word could not be. */
	if (memo->log.read_count != memo->log.load_count || memo->log.load_count > PK_MAX_LOGGED_LOADS)
		return;
	note_place(&memo->place);
	memo->until_ns = scratch->switch_ns + LONGEST_MEMO_NS;
	bpf_map_update_elem(&wait_memos, &scratch->tid, memo, BPF_ANY);
}
