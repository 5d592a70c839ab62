/*
 * Where returns are probed at their instructions, a function that ends in a tail call returns through its callee's
 * instructions. So do all other calls of that callee. To tell them apart, the function's entry records the call under
 * its stack pointer, which is the same at the return.
 */
#pragma once

#include "core/depth.h"
#include "core/pending_returns.h"

/* From a hash of the call to the low half of its return address. Calls that a longjmp left are evicted in time. */
MAP(open_calls, LRU_HASH, sizeof(__u64), sizeof(__u32), 0);
ARRAY(open_call_count, __s64);

static __always_inline void note_call(__u64 key, __u32 return_address, __s64 *count)
{
	__u32 *abandoned = bpf_map_lookup_elem(&open_calls, &key);

	if (abandoned) {
		*abandoned = return_address;
		return;
	}
	/*
	 * An LRU map does not say when it evicts a call, whose return we would then miss. So count those over the
	 * limit.
	 */
	if (bpf_map_update_elem(&open_calls, &key, &return_address, BPF_ANY) || *count >= settings.max_open_calls)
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
		note_call(key, return_address_at(depth), count);
		return true;
	}
	const __u32 *noted = bpf_map_lookup_elem(&open_calls, &key);

	if (!noted)
		return false;
	bool is_own = is_same_call(*noted, return_address_at(depth));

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
