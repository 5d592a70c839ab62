/* strs(): strings that lie end to end, as those of a command line do, joined by spaces. */
#pragma once

#include "core/text/source.h"

static long replace_terminator(__u32 index, struct conversion *conversion)
{
	char *byte = text_at(conversion->event, conversion->event->size + index);

	if (!*byte)
		*byte = ' ';
	return 0;
}

GLOBAL int pk_copy_strings(struct scratch *scratch, struct pk_fetch *fetch, __u64 counted)
{
	struct conversion conversion = { .scratch = scratch, .fetch = fetch };

	if (!scratch || !fetch || !(settings.converters & PK_CONVERTS_STRINGS) ||
	    !begin_conversion(&conversion, counted))
		return -1;
	__u64 size = at_most(at_most(counted, fetch->max_length), settings.max_text);
	struct pk_event *event = conversion.event;

	conversion.work->length = size;
	conversion.work->is_cut = size < counted;
	if (!read_source(&conversion, text_at(event, event->size), size))
		return -1;
	if (size && size == counted && !*text_at(event, event->size + size - 1))
		conversion.work->length--;
	bpf_loop(conversion.work->length, replace_terminator, &conversion, 0);
	return end_conversion(&conversion);
}
