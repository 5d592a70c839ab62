/*
 * Where returns are probed at their instructions, a function that ends in a tail call returns through its callee's
 * instructions. So do all other calls of that callee. To tell them apart, the function's entry records the call under
 * its stack pointer, which is the same at the return.
 */
#pragma once

#include "core/depth.h"
#include "core/pending_returns.h"

struct open_call {
	__u64 entry_ip;
	__u64 return_address; /* its low half */
};

/* By a hash of the call. Those that a longjmp left are evicted in time. */
MAP(open_calls, LRU_HASH, sizeof(__u64), sizeof(struct open_call), 0);
ARRAY(open_call_count, __s64);

static __always_inline void note_call(__u64 key, struct open_call call, __s64 *count)
{
	struct open_call *abandoned = bpf_map_lookup_elem(&open_calls, &key);

	if (abandoned) {
		*abandoned = call;
		return;
	}
	/*
	 * An LRU map does not say when it evicts a call, whose return we would then miss. So count those over the
	 * limit.
	 */
	if (bpf_map_update_elem(&open_calls, &key, &call, BPF_ANY) || *count >= settings.max_open_calls)
		COUNT(untracked);
	else
		__sync_fetch_and_add(count, 1);
}

/* A kernel return probe on the callee, ours or another tracer's, has put its trampoline in the address's place. */
static __always_inline bool is_same_call(__u32 at_entry, __u32 at_return)
{
	return at_entry == at_return || at_return == (__u32)return_trampoline();
}

/* Gives false at a shared return that ends some other call. */
GLOBAL int pk_track_call(struct scratch *scratch, struct pk_site *site)
{
	if (!scratch || !site || !settings.max_open_calls)
		return true;
	__s64 *count = element(&open_call_count, 0);

	if (!count)
		return true;
	bool is_go = site->flags & PK_SITE_GO;
	__u64 depth = is_go ? go_depth(scratch) : scratch->depth;
	__u64 key =
		mix(mix((__u64)scratch->pid << 32 | site->call, is_go ? scratch->registers[REG_GOROUTINE] : 0), depth);

	if (site->roles & PK_ROLE_NOTE_CALL) {
		note_call(key, (struct open_call){ scratch->registers[REG_IP], return_address_of_call(scratch, depth) },
			  count);
		return true;
	}
	const struct open_call *noted = bpf_map_lookup_elem(&open_calls, &key);

	if (!noted)
		return false;
	bool is_own = is_same_call(noted->return_address, return_address_of_call(scratch, depth));

	/* The stack is as it was at the entry, so it can be unwound from there, under the traced function's name. */
	if (settings.stacks != PK_STACKS_NONE)
		scratch->shown_ip = noted->entry_ip;
	if ((site->flags & PK_SITE_CLOSES_CALL) && bpf_map_delete_elem(&open_calls, &key) == 0)
		__sync_fetch_and_add(count, -1);
	return is_own;
}

static __always_inline bool is_own_hit(struct scratch *scratch, struct pk_site *site)
{
	return !settings.max_open_calls ||
	       !((site->roles & PK_ROLE_NOTE_CALL) || (site->flags & PK_SITE_SHARED_RETURN)) ||
	       pk_track_call(scratch, site);
}
