/*
 * By the time a function returns, its arguments are gone from their registers, and it may have written over those on
 * the stack. So where a return probe reads one, a site at the entry saves the words that it needs, under the call's
 * depth. The return takes them into its scratch, where its fetches find them as operands.
 *
 * They are unreadable if the entry was not seen, as for a call that began before the trace.
 */
#pragma once

#include "core/depth.h"
#include "core/fetch.h"

/* Calls that never return are evicted in time. */
MAP(saved_arguments, LRU_HASH, sizeof(struct pk_call_key), sizeof(struct pk_saved_arguments), 0);

/* A fiber may return in another thread, so a user function's call is known by its stack pointer alone. */
static __always_inline struct pk_call_key call_key(struct scratch *scratch, const struct pk_site *site)
{
	if (site->flags & PK_SITE_KERNEL)
		return (struct pk_call_key){ bpf_get_current_task(), scratch->depth, 0, site->saving_site };
	if (site->flags & PK_SITE_GO)
		return (struct pk_call_key){ scratch->registers[REG_GOROUTINE], go_depth(scratch), scratch->pid,
					     site->saving_site };
	return (struct pk_call_key){ 0, scratch->depth, scratch->pid, site->saving_site };
}

static __always_inline __u64 *saved_word(struct scratch *scratch, __u64 number)
{
	return &scratch->arguments.words[at_most(number, PK_MAX_SAVED_WORDS - 1)];
}

static __always_inline void read_stack_bounds(struct scratch *scratch)
{
	bpf_probe_read_user(&scratch->arguments.stack_low, 2 * sizeof(__u64),
			    (const void *)scratch->registers[REG_GOROUTINE] + G_STACK_LOW);
}

GLOBAL int pk_save_word(struct scratch *scratch, __u32 first, __u32 number)
{
	if (!scratch || !settings.saved_words)
		return 0;
	struct pk_fetch *fetch = element(&fetches, first + number);

	if (!fetch || !follow_pointers(scratch, fetch))
		return 0;
	*saved_word(scratch, number) = scratch->fetch.word;
	scratch->arguments.readable |= 1ULL << number % PK_MAX_SAVED_WORDS;
	return 0;
}

GLOBAL int pk_save_arguments(struct scratch *scratch, struct pk_site *site)
{
	if (!scratch || !site || !settings.saved_words)
		return 0;
	struct pk_call_key key = call_key(scratch, site);
	/* Linux 6.1 takes a value from a map, but not from memory that a stage was given. */
	const struct scratch *in_map = element(&scratches, scratch->number);

	scratch->arguments.readable = 0;
	for (__u32 i = 0; i < settings.saved_words && i < site->saved.count; i++)
		pk_save_word(scratch, site->saved.first, i);
	if (site->flags & PK_SITE_GO)
		read_stack_bounds(scratch);
	if (in_map)
		bpf_map_update_elem(&saved_arguments, &key, &in_map->arguments, BPF_ANY);
	return 0;
}

/* Go's runtime moves a stack that has to grow, and adjusts the pointers into it. It does not know of our copies. */
GLOBAL int pk_follow_moved_stack(struct scratch *scratch, __u32 number, __u64 old_low, __u64 old_high)
{
	if (!scratch || !settings.saved_words)
		return 0;
	__u64 *word = saved_word(scratch, number);

	if (*word >= old_low && *word < old_high)
		*word += scratch->arguments.stack_high - old_high;
	return 0;
}

GLOBAL int pk_restore_arguments(struct scratch *scratch, struct pk_site *site)
{
	if (!scratch || !site || !settings.saved_words)
		return 0;
	struct pk_call_key key = call_key(scratch, site);
	const struct pk_saved_arguments *saved = bpf_map_lookup_elem(&saved_arguments, &key);

	if (!saved) {
		key.depth -= CALLEE_POPPED;
		saved = bpf_map_lookup_elem(&saved_arguments, &key);
	}
	scratch->arguments.readable = saved ? saved->readable : 0;
	if (!saved)
		return 0;
	for (__u32 i = 0; i < settings.saved_words; i++)
		scratch->arguments.words[i] = saved->words[i];
	if (site->flags & PK_SITE_GO) {
		read_stack_bounds(scratch);
		for (__u32 i = 0; i < settings.saved_words; i++)
			pk_follow_moved_stack(scratch, i, saved->stack_low, saved->stack_high);
	}
	bpf_map_delete_elem(&saved_arguments, &key);
	return 0;
}

static __always_inline void carry_arguments(struct scratch *scratch, struct pk_site *site)
{
	if (settings.saved_words && (site->roles & PK_ROLE_SAVE_ARGUMENTS))
		pk_save_arguments(scratch, site);
	else if (settings.saved_words && (site->flags & PK_SITE_RESTORES_ARGUMENTS))
		pk_restore_arguments(scratch, site);
}
