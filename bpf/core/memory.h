/* Reading the target's memory: numbers and strings, from pages that it may never have touched. */
#pragma once

#include "core/event.h"
#include "core/sleeper.h"

#define MAX_TEXT_PAGES 4

/* Only a sleepable program can fault a page in. In the others, user/loader/programs.c replaces this call by -EFAULT. */
static __always_inline bool fault_in(__u64 address)
{
	char byte;

	return bpf_copy_from_user(&byte, sizeof(byte), (const void *)address) == 0;
}

static __always_inline void forget_failed_read(struct scratch *scratch)
{
	scratch->memory.failed_address = 0;
}

/* Leaves the number, zero-extended, in scratch->memory.word. */
static __always_inline bool load_word(struct scratch *scratch, __u64 address, __u32 size, __u32 is_user)
{
	__u64 word = 0;

	if (is_user)
		address = (__u64)user_memory(scratch, address, sizeof(word));
	__u64 bytes = at_most(size, sizeof(word));
	/* Where a program can sleep, this helper is the faster one, and it also brings the page in. */
	long failed =
		is_user && address >= PK_PAGE_SIZE ? bpf_copy_from_user(&word, bytes, (const void *)address) : -EFAULT;

	if (failed)
		failed = is_user ? bpf_probe_read_user(&word, bytes, (const void *)address)
				 : bpf_probe_read_kernel(&word, bytes, (const void *)address);
	if (failed)
		scratch->memory.failed_address = address;
	else if (settings.repeats_waits)
		scratch->load_log.loads[scratch->load_log.load_count++ % PK_MAX_LOGGED_LOADS] =
			(struct pk_logged_load){ address, bytes, word };
	scratch->memory.word = word;
	return !failed;
}

GLOBAL int pk_load(struct scratch *scratch, __u64 address, __u32 size, __u32 is_user)
{
	return scratch && settings.reads_memory && load_word(scratch, address, size, is_user);
}

static __always_inline long copy_string(char *to, __u64 size, __u64 address, bool is_user)
{
	size = at_most(size, settings.max_text + 2);
	if (!is_user)
		return bpf_probe_read_kernel_str(to, size, (const void *)address);
	/* Linux 6.1 and 6.12 leave the terminator out of the count when the string is empty. */
	return bpf_probe_read_user_str(to, size, (const void *)address) ?: 1;
}

/* Counted text can end at the very end of its mapping, where looking for a terminator fails. */
static __always_inline long copy_counted(char *to, __u64 length, __u64 address)
{
	length = at_most(length, settings.max_text);
	if (bpf_probe_read_user(to, length, (const void *)address))
		return -EFAULT;
	to[length] = '\0';
	return bpf_probe_read_kernel_str(to, length + 1, to);
}

/*
 * Copies the text to the end of the event, without growing the event, and sets scratch->memory.text_is_cut.
 * Gives its length, or -1. `counted` is the most that it can hold.
 */
GLOBAL int pk_copy_text(struct scratch *scratch, __u64 address, __u64 counted, __u32 max_length, __u32 is_user)
{
	if (!scratch || !settings.reads_text)
		return -1;
	struct pk_event *event = event_of(scratch);
	bool fits = counted <= max_length;
	__u64 wanted = fits ? counted : max_length;

	if (!event || event->size + wanted > settings.record_size)
		return -1;
	char *to = text_at(event, event->size);
	/* Read one byte more than is kept, to learn whether the text was cut. */
	__u64 size = wanted + (fits ? 1 : 2);

	if (is_user)
		address = (__u64)user_memory(scratch, address, size);
	long copied = copy_string(to, size, address, is_user);

	for (__u64 page = 0; copied < 0 && is_user && page < MAX_TEXT_PAGES; page++) {
		__u64 next = page ? (address & -(__u64)PK_PAGE_SIZE) + page * PK_PAGE_SIZE : address;

		if (next >= address + size || !fault_in(next))
			break;
		copied = copy_string(to, size, address, true);
	}
	if (copied < 0 && is_user && fits)
		copied = copy_counted(to, wanted, address);
	if (copied <= 0) {
		scratch->memory.failed_address = address;
		return -1;
	}
	scratch->memory.text_is_cut = (__u64)copied - 1 > wanted;
	return (int)(copied - 1 - scratch->memory.text_is_cut);
}
