/* Joins the fields of a whole struct or array into one text, as include/text_forms.h describes. */
#pragma once

#include "core/text/source.h"

static __always_inline bool is_field(const struct pk_fetch *fetch)
{
	return (settings.converters & PK_CONVERTS_FIELDS) && fetch->field;
}

/* What lies past a slice's length is no part of its value, and must not get into a key. */
static __always_inline bool is_absent_element(const struct scratch *scratch, const struct pk_fetch *fetch)
{
	if (fetch->field != PK_FIELD_ELEMENT)
		return false;
	const struct text_scratch *work = element(&scratch_texts, scratch->number);

	return !work || fetch->element >= work->element_count;
}

/* `length` is what the fetch gave. */
GLOBAL int pk_append_field(struct scratch *scratch, struct pk_fetch *fetch, int length)
{
	if (!scratch || !fetch || !(settings.converters & PK_CONVERTS_FIELDS))
		return 0;
	struct text_scratch *work = element(&scratch_texts, scratch->number);
	struct pk_event *event = event_of(scratch);

	if (!work || !event)
		return 0;
	__u64 status = length >= 0 ? PROBEKIT_FIELD_READ : length == PK_NULL_TEXT ? PROBEKIT_FIELD_NULL : 0;
	__u64 word = length < 0 ? 0 : scratch->fetch.word, size = length < 0 ? 0 : length;

	if (fetch->flags & PK_FETCH_TEXT) {
		if (length >= 0 && scratch->fetch.is_cut)
			status = PROBEKIT_FIELD_CUT;
		store_bytes(text_at(event, event->size + size), status << 8);
		size += PK_TEXT_FIELD_EXTRA;
	} else {
		if (length >= 0 && scratch->fetch.is_negative)
			status = PROBEKIT_FIELD_NEGATIVE;
		store_bytes(text_at(event, event->size), word);
		*text_at(event, event->size + sizeof(word)) = (char)status;
		size = PK_NUMBER_FIELD_SIZE;
	}
	if (fetch->field == PK_FIELD_COUNT)
		work->element_count = status == PROBEKIT_FIELD_READ ? word : 0;
	if (!has_bit(event->readable, fetch->slot))
		set_slot(event, fetch->slot, PK_TEXT(event->size, 0, false), false, true);
	*slot_in(event, fetch->slot) += PK_TEXT(0, size, false);
	event->size += size;
	return 0;
}
