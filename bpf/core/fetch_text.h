/* The end of a fetch that gives text. */
#pragma once

#include "core/operands.h"
#include "core/text/ip_address.h"
#include "core/text/sql.h"
#include "core/text/strings.h"
#include "core/text/wide.h"

/* The most units that the text can have. False if its length is unknown or negative. */
static __always_inline bool count_text(struct scratch *scratch, const struct pk_fetch *fetch, __u64 *counted)
{
	__u64 given;

	*counted = fetch->flags & PK_FETCH_COUNTED ? fetch->length : ~0ULL;
	if (fetch->length_from == PK_NO_OPERAND)
		return true;
	if (!read_operand(scratch, fetch->length_from, &given) || (fetch->length_is_signed && given >> 63))
		return false;
	*counted = given < *counted ? given : *counted;
	return true;
}

static __always_inline int copy_plain_text(struct scratch *scratch, const struct pk_fetch *fetch, __u64 counted)
{
	__u64 address = scratch->fetch.word;
	int length = pk_copy_text(scratch, address, counted, fetch->max_length, is_user_address(fetch, address));

	scratch->fetch.is_cut = scratch->memory.text_is_cut;
	/* A length often counts the terminator, so a zero in the last byte hides nothing. */
	if (!(fetch->text_flags & (PK_TEXT_HAS_EXACT_LENGTH | PK_TEXT_MAY_BE_BINARY)) || length < 0 ||
	    scratch->fetch.is_cut || (__u64)length + 1 >= counted)
		return length;
	note_early_nul();
	if (fetch->text_flags & PK_TEXT_HAS_EXACT_LENGTH)
		scratch->fetch.is_cut = PK_CUT_AT_NUL;
	return length;
}

/* The setting lets the loader drop a converter that no fetch uses. */
static __always_inline bool is_converter(__u32 converter, const enum pk_converter which)
{
	return converter == which && (settings.converters & which);
}

/*
 * The text's address is in scratch->fetch.word. Leaves it just past the end of the event, and gives its length, -1 or
 * PK_NULL_TEXT. Without `converts`, the converters are not compiled in.
 */
static __always_inline int fetch_text(struct scratch *scratch, struct pk_fetch *fetch, const bool converts)
{
	__u64 counted;

	if (!count_text(scratch, fetch, &counted))
		return -1;
	/* An empty string of Go or C++ often has no address. */
	if (!scratch->fetch.word && counted && (fetch->text_flags & PK_TEXT_MAY_BE_NULL))
		return PK_NULL_TEXT;
	__u32 converter = converts && settings.converters ? pk_converter_of(fetch->form) : 0;

	if (is_converter(converter, PK_CONVERTS_HEX))
		return pk_copy_hex(scratch, fetch, counted);
	if (is_converter(converter, PK_CONVERTS_STRINGS))
		return pk_copy_strings(scratch, fetch, counted);
	if (is_converter(converter, PK_CONVERTS_WIDE))
		return pk_copy_wide(scratch, fetch, counted);
	if (is_converter(converter, PK_CONVERTS_ADDRESS))
		return pk_copy_ip_address(scratch, fetch);
	if (is_converter(converter, PK_CONVERTS_SQL))
		return pk_copy_sql(scratch, fetch, counted);
	return converter ? -1 : copy_plain_text(scratch, fetch, counted);
}
