/* Wide text: UTF-16 and UTF-32 as UTF-8. */
#pragma once

#include "core/text/source.h"

#define FIRST_HIGH_SURROGATE 0xd800
#define FIRST_LOW_SURROGATE 0xdc00
#define SURROGATES 0x400
#define LAST_CODE_POINT 0x10ffff
#define REPLACEMENT_CHARACTER 0xfffd

/* Leaves the next unit in work->unit. */
static __always_inline bool peek_unit(const struct conversion *conversion, __u64 size)
{
	conversion->work->unit = 0;
	return conversion->work->remaining && read_source(conversion, &conversion->work->unit, size);
}

static __always_inline void skip_unit(struct text_scratch *work, __u64 size)
{
	work->address += size;
	work->remaining--;
}

/* A lone surrogate is encoded too. That is not valid UTF-8, so it is shown as bytes, and stays distinct. */
static __always_inline __u32 encode_utf8(__u32 code, __u64 *bytes)
{
	__u64 trail =
		0x80808080 | (code & 0x3f) << 24 | (code >> 6 & 0x3f) << 16 | (code >> 12 & 0x3f) << 8 | code >> 18;

	if (code < 0x80) {
		*bytes = code;
		return 1;
	}
	if (code < 0x800) {
		*bytes = trail >> 16 | 0xc0;
		return 2;
	}
	*bytes = code < 0x10000 ? trail >> 8 | 0xe0 : trail | 0xf0;
	return code < 0x10000 ? 3 : 4;
}

static long convert_character(__u32 index __attribute__((unused)), struct conversion *conversion)
{
	struct text_scratch *work = conversion->work;
	__u64 size = conversion->fetch->form == PK_FORM_UTF16 ? sizeof(__u16) : sizeof(__u32), bytes;

	if (!peek_unit(conversion, size))
		return 1;
	__u32 code = work->unit;

	skip_unit(work, size);
	if (!code) {
		if ((conversion->fetch->text_flags & PK_TEXT_HAS_EXACT_LENGTH) && work->remaining) {
			note_early_nul();
			work->is_cut = PK_CUT_AT_NUL;
		}
		return 1;
	}
	if (size == sizeof(__u16) && code - FIRST_HIGH_SURROGATE < SURROGATES && peek_unit(conversion, size) &&
	    work->unit - FIRST_LOW_SURROGATE < SURROGATES) {
		code = 0x10000 + (code - FIRST_HIGH_SURROGATE) * SURROGATES + work->unit - FIRST_LOW_SURROGATE;
		skip_unit(work, size);
	}
	__u32 count = encode_utf8(code > LAST_CODE_POINT ? REPLACEMENT_CHARACTER : code, &bytes);

	if (work->length + count > conversion->fetch->max_length) {
		work->is_cut = true;
		return 1;
	}
	put_text(conversion, bytes, count);
	return 0;
}

GLOBAL int pk_copy_wide(struct scratch *scratch, struct pk_fetch *fetch, __u64 counted)
{
	struct conversion conversion = { .scratch = scratch, .fetch = fetch };

	if (!scratch || !fetch || !(settings.converters & PK_CONVERTS_WIDE) || !begin_conversion(&conversion, counted))
		return -1;
	bpf_loop(fetch->max_length + 1, convert_character, &conversion, 0);
	return end_conversion(&conversion);
}
