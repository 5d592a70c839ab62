/*
 * A short cut for the exact --wall. A busy thread waits again and again at a few places, in a few states, and the
 * stages cost more than the switch itself. Where a wait's event depends only on the thread's instruction pointer and on
 * a few words of its memory, those are remembered. While they are the same, a wait only adds to the memo's count and
 * time, which reach the totals later under the first wait's event.
 *
 * The same address could come to mean other code, after a dlclose() or an exec. New code brings page faults, so a memo
 * ends at the thread's next fault; and at an age, in case another thread took them.
 */
#pragma once

#include "driver.h"

#define LONGEST_MEMO_NS 20000000

/* By tid; and each memo's event, by memo_key(). */
MAP(wait_memos, HASH, sizeof(__u32), sizeof(struct pk_wait_memos), BPF_F_NO_PREALLOC);
MAP(memo_events, HASH, sizeof(__u64), sizeof(struct pk_span), BPF_F_NO_PREALLOC);

static __always_inline __u64 memo_key(__u32 tid, __u32 number)
{
	return (__u64)tid * PK_MEMOS_PER_THREAD + number;
}

static __always_inline struct pk_wait_memos *find_wait_memos(__u32 tid)
{
	return settings.repeats_waits ? bpf_map_lookup_elem(&wait_memos, &tid) : NULL;
}

static __always_inline struct pk_wait_memo *memo_numbered(struct pk_wait_memos *memos, __u32 number)
{
	return &memos->each[at_most(number, PK_MEMOS_PER_THREAD - 1)];
}

/* These are direct loads, where BPF_CORE_READ() would call a helper for each. */
static __always_inline __u64 faults_of(struct task_struct *task)
{
	return task->min_flt + task->maj_flt;
}

static __always_inline __u64 waiting_ip(struct task_struct *task)
{
	return settings.stacks == PK_STACKS_NONE ? 0 : ((const __u64 *)bpf_task_pt_regs(task))[REG_IP];
}

static __always_inline bool memory_is_as_logged(const struct pk_load_log *log)
{
	for (__u32 i = 0; i < PK_MAX_LOGGED_LOADS && i < log->load_count; i++) {
		const struct pk_logged_load *load = &log->loads[i];
		__u64 word = 0;

		if (bpf_probe_read_user(&word, at_most(load->size, sizeof(word)), (const void *)load->address) ||
		    word != load->word)
			return false;
	}
	return true;
}

/* `task` is the running one. Gives whether its wait is like an earlier one, and has begun. */
static __always_inline bool repeat_wait(struct pk_wait_memos *memos, struct task_struct *task, __u64 now)
{
	__u64 ip = waiting_ip(task), faults = faults_of(task);

	for (__u32 i = 0; i < PK_MEMOS_PER_THREAD; i++) {
		struct pk_wait_memo *memo = &memos->each[i];

		if (now > memo->until_ns || memo->ip != ip || memo->faults != faults ||
		    !memory_is_as_logged(&memo->log))
			continue;
		__sync_fetch_and_add(&memo->count, 1);
		memos->current = i;
		store_release(&memos->since_ns, now);
		return true;
	}
	return false;
}

/* Adds the time so far of a repeated wait to its memo. False if none is under way. */
static __always_inline bool time_repeated_wait(struct pk_wait_memos *memos, __u64 now, bool goes_on)
{
	__u64 since = *(volatile __u64 *)&memos->since_ns;
	struct pk_wait_memo *memo = memo_numbered(memos, *(volatile __u32 *)&memos->current);

	/* User space and a context switch can get here at once. The exchange gives each moment to only one. */
	if (!goes_on)
		since = __sync_lock_test_and_set(&memos->since_ns, 0);
	else if (since && __sync_val_compare_and_swap(&memos->since_ns, since, now) != since)
		return false;
	if (since && now > since)
		__sync_fetch_and_add(&memo->total_ns, now - since);
	return since != 0;
}

/* Moves what a memo has gathered to the totals. */
GLOBAL int pk_account_memo(__u32 tid, __u32 number)
{
	struct pk_wait_memos *memos = find_wait_memos(tid);
	struct pk_wait_memo *memo = memos ? memo_numbered(memos, number) : NULL;
	__u64 key = memo_key(tid, number);
	struct pk_span *wait = memo && (memo->count || memo->total_ns) ? bpf_map_lookup_elem(&memo_events, &key) : NULL;
	struct pk_site *site = element(&sites, settings.off_cpu_site);
	struct scratch *scratch = wait && site ? claim_scratch(settings.off_cpu_site, (struct ids){ 0, tid }) : NULL;

	if (!scratch)
		return 0;
	struct pk_event *event = event_of(scratch);

	if (event && restore_event(scratch, wait)) {
		event->flags = PK_EVENT_SPAN | PK_EVENT_REPEATED;
		event->repeats = __sync_lock_test_and_set(&memo->count, 0);
		event->duration_ns = __sync_lock_test_and_set(&memo->total_ns, 0);
		fill_values(scratch, event, &site->end_values, false);
		pk_sink(scratch);
	}
	release_scratch(scratch);
	return 0;
}

static __always_inline void account_memos(__u32 tid, bool forgets)
{
	for (__u32 i = 0; i < PK_MEMOS_PER_THREAD; i++) {
		__u64 key = memo_key(tid, i);

		pk_account_memo(tid, i);
		if (forgets)
			bpf_map_delete_elem(&memo_events, &key);
	}
	if (forgets)
		bpf_map_delete_elem(&wait_memos, &tid);
}

/* Call it when the running thread's wait has been stored. Where there is no room, its next wait just takes the long
 * way. */
static __always_inline void make_wait_memo(__u32 tid, const struct pk_load_log *log, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pk_span *wait = find_wait(tid);
	const void *empty = element(&zeros, 0);

	/* Text was read too, or a word could not be. */
	if (!wait || !empty || log->read_count != log->load_count || log->load_count > PK_MAX_LOGGED_LOADS)
		return;
	if (!find_wait_memos(tid))
		bpf_map_update_elem(&wait_memos, &tid, empty, BPF_NOEXIST);
	struct pk_wait_memos *memos = find_wait_memos(tid);

	if (!memos)
		return;
	__u32 number = memos->oldest++ % PK_MEMOS_PER_THREAD;
	struct pk_wait_memo *memo = memo_numbered(memos, number);
	__u64 key = memo_key(tid, number);

	memos->is_waiting = true;
	memo->log = *log;
	memo->ip = waiting_ip(task);
	memo->faults = faults_of(task);
	pk_account_memo(tid, number);
	memo->until_ns = bpf_map_update_elem(&memo_events, &key, wait, BPF_ANY) ? 0 : now + LONGEST_MEMO_NS;
}
