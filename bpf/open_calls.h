/*
 * A function that ends in a tail call returns through its callee's return instructions, and so do other calls of that
 * callee. To tell them apart, the entry notes the call under its stack pointer, which is the same at the return.
 */
#pragma once

#include "gate.h"

/* From a hash of the call to the low half of its return address. Calls that a longjmp left are evicted in time. */
MAP(open_calls, LRU_HASH, sizeof(__u64), sizeof(__u32), 0);
ARRAY(open_call_count, __s64);

/* A goroutine's record starts with the bounds of its stack. */
static __always_inline __u64 go_depth(const struct frame *frame)
{
	__u64 top = 0;

	bpf_probe_read_user(&top, sizeof(top), (const __u64 *)frame->registers[REG_GOROUTINE] + 1);
	return frame->registers[REG_SP] + GO_DEPTH_BASE - top;
}

static __always_inline void note_call(__u64 key, __u32 return_address, __s64 *count)
{
	__u32 *abandoned = bpf_map_lookup_elem(&open_calls, &key);

	if (abandoned) {
		*abandoned = return_address;
		return;
	}
	/* The table does not say when it evicts a call, whose return would then be missed in silence. */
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
STAGE int pk_track_call(struct frame *frame, struct pk_site *site)
{
	if (!frame || !site || !settings.max_open_calls)
		return true;
	__s64 *count = element(&open_call_count, 0);

	if (!count)
		return true;
	bool is_go = site->flags & PK_SITE_GO;
	__u64 depth = is_go ? go_depth(frame) : frame->depth;
	__u64 key = mix(mix((__u64)frame->pid << 32 | site->call, is_go ? frame->registers[REG_GOROUTINE] : 0), depth);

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

static __always_inline bool is_own_hit(struct frame *frame, struct pk_site *site)
{
	return !settings.max_open_calls ||
	       !((site->roles & PK_ROLE_NOTE_CALL) || (site->flags & PK_SITE_SHARED_RETURN)) ||
	       pk_track_call(frame, site);
}
