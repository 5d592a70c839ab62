/*
 * The value that a store left, and the one before it. The CPU traps after the store, so the old value has gone: we keep
 * what the last trap read.
 *
 * That is wrong if two threads store at once, as one may read the other's value before the other's trap has begun. So
 * in a process with several threads, a trap waits for as long as one takes to arrive. Threads that take turns under a
 * lock never meet there. If two do meet, `previous` is unreadable until the variable has been quiet for a while.
 */
#pragma once

#include "core/scratch.h"

#define QUIET_AFTER_RACE_NS 1000000000ULL
/* How late a trap can be, when its virtual CPU was stopped just after the store. */
#define LATEST_TRAP_NS 100000000ULL
#define MAX_WAITING_STEPS 4096

MAP(stored_values, LRU_HASH, sizeof(struct pk_stored_key), sizeof(struct pk_stored), 0);

struct store {
	__u64 address, shared; /* as read_store() takes them */
	__u64 value, previous;
	__u32 cell;
	bool has_value, has_previous;
};

static __always_inline __u64 memory_of(struct task_struct *task)
{
	return (__u64)BPF_CORE_READ(task, mm);
}

static __always_inline bool has_other_threads(void)
{
	struct task_struct *task = current_task();

	return BPF_CORE_READ(task, signal, live.counter) > 1;
}

static __always_inline bool read_cell(__u64 *value, __u64 address, __u32 size)
{
	*value = 0;
	return bpf_probe_read_user(value, at_most(size, sizeof(*value)), (const void *)address) == 0;
}

static __always_inline void start_stored_value(struct pk_stored_key key, __u32 size, bool is_known)
{
	struct pk_stored stored = { 0 };

	if (is_known && read_cell(&stored.value, key.address, size))
		bpf_map_update_elem(&stored_values, &key, &stored, BPF_ANY);
	else
		bpf_map_delete_elem(&stored_values, &key);
}

static __always_inline struct pk_stored *find_stored(const struct pk_stored_key *key)
{
	struct pk_stored *stored = bpf_map_lookup_elem(&stored_values, key);

	if (stored)
		return stored;
	bpf_map_update_elem(&stored_values, key, &(struct pk_stored){ .value_ticket = -1 }, BPF_NOEXIST);
	return bpf_map_lookup_elem(&stored_values, key);
}

static long has_waited(__u32 step __attribute__((unused)), const __u64 *until_ns)
{
	return bpf_ktime_get_ns() >= *until_ns ? 1 : 0;
}

/* `shared` names the word if other processes can store to it, and is otherwise 0. */
static __always_inline void read_store(struct store *store, const volatile struct pk_cell *cell, __u64 address,
				       __u64 shared)
{
	struct pk_stored_key key = { shared ?: memory_of(current_task()), shared ? 0 : address };
	volatile struct pk_stored *last = find_stored(&key);
	__u32 ticket = last ? __sync_fetch_and_add(&last->last_ticket, 1) + 1 : 0, tid = bpf_get_current_pid_tgid();

	store->has_value = read_cell(&store->value, address, cell->size);
	store->has_previous = false;
	if (!last)
		return;
	bool has_met = last->finished != ticket - 1;
	__u64 now = bpf_ktime_get_ns(), until = now + control.watch.trap_ns;

	if (cell->needs_previous && !has_met && (shared || (!cell->is_thread_local && has_other_threads())))
		bpf_loop(MAX_WAITING_STEPS, has_waited, &until, 0);
	has_met |= last->last_ticket != ticket;
	/* A race that the wait did not show always leaves two threads reading the same value, one after the other. */
	bool is_echo = store->value == last->value && tid != last->tid && now - last->time_ns < LATEST_TRAP_NS;
	bool is_racing = has_met || is_echo || (last->raced_ns && now - last->raced_ns < QUIET_AFTER_RACE_NS);

	store->previous = last->value;
	store->has_previous = !is_racing && last->value_ticket == ticket - 1;
	if (is_racing && control.is_live)
		__sync_fetch_and_add(&control.watch.races, 1);
	if (has_met) {
		last->raced_ns = now;
	} else if (store->has_value) {
		last->value = store->value;
		last->value_ticket = ticket;
		last->time_ns = now;
		last->tid = tid;
	}
	__sync_fetch_and_add(&last->finished, 1);
}
