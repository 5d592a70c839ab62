/*
 * What a span is stored under, and so which ends can find it.
 *
 * A --match key is stored under one of three reaches:
 *
 *   - A user address means nothing outside its process, so only an end in that process finds it.
 *   - Any other key of a kernel probe, such as a sector or a socket, is one for the whole machine. Its end may fire in
 *     an interrupt, where the running process is a matter of chance.
 *   - The rest are sought in the end's own process first, as forked workers reuse ids, and then in the last process to
 *     start that key.
 *
 * An end in the kernel counts even if the running task is out of scope. One in a program that is out of scope can end
 * only its own process's spans: its starts were not seen, so nothing says whether the key is one of its own.
 */
#pragma once

#include "core/fetch.h"
#include "stages/span/levels.h"

/* The kernel's own addresses, and no user ones, are above this. */
#define USER_ADDRESS_LIMIT (1ULL << 56)
/* More than a process's mappings normally spread below mmap_base. */
#define MMAP_REACH (1ULL << 40)

/* From a key to the last process that started it. */
MAP(match_pids, LRU_HASH, sizeof(__u64), sizeof(__u32), 0);

/* Such a span replaces an open one of the same key, and never nests in it. */
static __always_inline bool is_keyed(const struct pk_site *site)
{
	return settings.has_match || (site->flags & PK_SITE_SPAN_BY_PROCESS);
}

struct text_hash {
	struct scratch *scratch;
	struct pk_event *event;
};

static long hash_byte(__u32 index, struct text_hash *hash)
{
	hash->scratch->span.key.owner =
		mix(hash->scratch->span.key.owner, (__u8)*text_at(hash->event, hash->event->size + index));
	return 0;
}

/* Makes the --match value, or its text's hash, the owner in the span's key. */
GLOBAL int pk_fetch_match(struct scratch *scratch, __u32 index)
{
	if (!scratch || !settings.has_match)
		return false;
	struct text_hash hash = { scratch, event_of(scratch) };
	struct pk_fetch *fetch = element(&fetches, index);

	if (!hash.event || !fetch)
		return false;
	int length = pk_fetch(scratch, fetch);

	/* Two keys that differ only after a cut would pair the wrong ends. */
	if (length < 0 || scratch->fetch.is_cut)
		return false;
	if (settings.reads_text && (fetch->flags & PK_FETCH_TEXT)) {
		scratch->span.key.owner = length;
		bpf_loop(length, hash_byte, &hash, 0);
		/* A hash must never look like a user address. */
		scratch->span.key.owner |= 1ULL << 63;
	} else {
		scratch->span.key.owner = scratch->fetch.word;
	}
	return true;
}

static __always_inline bool make_span_key(struct scratch *scratch, const struct pk_site *site, __u32 pair, __u32 match)
{
	scratch->span.key.pid = scratch->pid;
	scratch->span.key.pair = pair;
	if (site->flags & PK_SITE_SPAN_BY_PROCESS)
		scratch->span.key.owner = PK_WHOLE_PROCESS;
	else if (site->flags & PK_SITE_GO)
		scratch->span.key.owner = scratch->registers[REG_GOROUTINE];
	else
		scratch->span.key.owner = bpf_get_current_task();
	return !settings.has_match || pk_fetch_match(scratch, match);
}

/*
 * Whether the number is an address of the running process. Stripped programs have no types to say so. A page that is
 * mapped may not be present, so the heap and the area of mmap() count whether or not they can be read. A kernel probe's
 * numbers count only above 4 GiB: below that, sectors and the like would run into a program that is not a PIE.
 */
GLOBAL int pk_is_user_address(__u64 number, __u32 is_kernel)
{
	if (!settings.has_match || number >= USER_ADDRESS_LIMIT || number < (is_kernel ? 1ULL << 32 : PK_PAGE_SIZE))
		return false;
	const struct mm_struct *mm = bpf_get_current_task_btf()->mm;
	char byte;

	if (!mm)
		return false;
	if (number >= mm->start_brk && number < mm->brk)
		return true;
	if (number >> 32 && number + MMAP_REACH >= mm->mmap_base && number <= mm->start_stack)
		return true;
	return !bpf_probe_read_user(&byte, sizeof(byte), (const void *)number);
}

/* Completes the key of a start with --match. */
static __always_inline enum pk_lifetime publish_key(struct scratch *scratch, const struct pk_site *site)
{
	if (pk_is_user_address(scratch->span.key.owner, site->flags & PK_SITE_GLOBAL_KEY))
		return PK_LIVES_WITH_PROGRAM;
	if (settings.has_global_keys && (site->flags & PK_SITE_GLOBAL_KEY)) {
		scratch->span.key.pid = PK_EVERY_PROCESS;
		return PK_LIVES_ON;
	}
	__u64 key = mix(scratch->span.key.owner, scratch->span.key.pair);
	__u32 pid = scratch->pid;

	bpf_map_update_elem(&match_pids, &key, &pid, BPF_ANY);
	return PK_LIVES_WITH_PROCESS;
}

/* Completes the key of an end with --match. */
static __always_inline void find_matched_process(struct scratch *scratch, const struct pk_site *site, bool is_in_scope)
{
	if (span_at(scratch, 0) || (settings.has_ends_anywhere && !is_in_scope && !(site->flags & PK_SITE_KERNEL)))
		return;
	scratch->span.key.pid = PK_EVERY_PROCESS;
	if ((site->flags & PK_SITE_ENDS_OWN_PROCESS) || (settings.has_global_keys && span_at(scratch, 0)))
		return;
	__u64 key = mix(scratch->span.key.owner, scratch->span.key.pair);
	const __u32 *pid = bpf_map_lookup_elem(&match_pids, &key);

	if (pid)
		scratch->span.key.pid = *pid;
}
