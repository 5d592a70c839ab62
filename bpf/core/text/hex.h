/* buf(): bytes as lower-case hex. */
#pragma once

#include "core/text/source.h"

/* The eight digits of four bytes, in the order of the bytes. */
static __always_inline __u64 hex_digits(__u32 bytes)
{
	__u64 spread = (bytes | (__u64)bytes << 16) & 0x0000ffff0000ffffULL;

	spread = (spread | spread << 8) & 0x00ff00ff00ff00ffULL;
	__u64 digits = (spread >> 4 | spread << 8) & EACH_BYTE(0x0f);
	__u64 letters = (digits + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);

	return digits + EACH_BYTE('0') + letters * ('a' - '9' - 1);
}

/* The bytes lie in the second half of the text's place. The digits overwrite only those that have been read. */
static long expand_to_hex(__u32 index, struct conversion *conversion)
{
	struct pk_event *event = conversion->event;
	__u64 bytes = load_bytes(text_at(event, event->size + conversion->work->length / 2 + 4ULL * index));

	store_bytes(text_at(event, event->size + 8ULL * index), hex_digits(bytes));
	return 0;
}

GLOBAL int pk_copy_hex(struct scratch *scratch, struct pk_fetch *fetch, __u64 counted)
{
	struct conversion conversion = { .scratch = scratch, .fetch = fetch };

	if (!scratch || !fetch || !(settings.converters & PK_CONVERTS_HEX) || !begin_conversion(&conversion, counted))
		return -1;
	__u64 size = at_most(at_most(counted, fetch->max_length / 2), settings.max_text);

	conversion.work->length = 2 * size;
	conversion.work->is_cut = size < counted;
	if (read_source(&conversion, text_at(conversion.event, conversion.event->size + size), size))
		bpf_loop((conversion.work->length + 7) / 8, expand_to_hex, &conversion, 0);
	return end_conversion(&conversion);
}
