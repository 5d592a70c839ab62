#include "lang/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define CHUNK_SIZE 65536
#define BYTE_ORDER_MARK 0xfeff
#define NO_BREAK_SPACE 0xa0
#define DOS_END_OF_FILE 0x1a

enum encoding {
	ENCODING_BYTES,
	ENCODING_UTF16_LITTLE,
	ENCODING_UTF16_BIG
};

const char *text_file_read(const char *path, struct arena *arena, size_t *size)
{
	FILE *file = fopen(path, "re");
	char *bytes = NULL;
	const char *copy = NULL;

	*size = 0;
	while (file && !feof(file) && !ferror(file) && *size <= MAX_TEXT_FILE_SIZE) {
		bytes = xreallocarray(bytes, *size + CHUNK_SIZE, 1);
		*size += fread(bytes + *size, 1, CHUNK_SIZE, file);
	}
	if (!file || ferror(file))
		error_set(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
	else if (*size > MAX_TEXT_FILE_SIZE)
		error_set(STATUS_BAD_INPUT, "%s is larger than the limit of %d MiB", path, MAX_TEXT_FILE_SIZE >> 20);
	else
		copy = arena_copy(arena, bytes, *size);
	if (file)
		fclose(file);
	free(bytes);
	return copy;
}

static enum encoding detect_encoding(const uint8_t *bytes, size_t size)
{
	if (size < 2)
		return ENCODING_BYTES;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
		return ENCODING_UTF16_LITTLE;
	return (bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]) ? ENCODING_UTF16_BIG : ENCODING_BYTES;
}

static uint32_t utf16_unit(enum encoding encoding, const uint8_t *at)
{
	return encoding == ENCODING_UTF16_BIG ? at[0] << 8 | at[1] : at[1] << 8 | at[0];
}

/* Returns the bytes that the character took. What cannot be decoded gives NUL. */
static size_t decode_character(enum encoding encoding, const uint8_t *at, size_t available, uint32_t *character)
{
	if (encoding == ENCODING_BYTES) {
		size_t size = utf8_decode((const char *)at, available, character);

		if (!size)
			*character = *at;
		return size ?: 1;
	}
	uint32_t first = available >= 2 ? utf16_unit(encoding, at) : 0;
	uint32_t second = available >= 4 ? utf16_unit(encoding, at + 2) : 0;

	if ((first & 0xfc00) == 0xd800 && (second & 0xfc00) == 0xdc00) {
		*character = 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff));
		return 4;
	}
	*character = (first & 0xf800) == 0xd800 ? 0 : first;
	return 2;
}

static char *append_utf8(char *out, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int followers = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	*out++ = (char)(leads[followers] | character >> (6 * followers));
	while (followers--)
		*out++ = (char)(0x80 | (character >> (6 * followers) & 0x3f));
	return out;
}

char *text_file_decode(const char *path, const char *bytes, size_t size, struct arena *arena)
{
	enum encoding encoding = detect_encoding((const uint8_t *)bytes, size);
	char *text = arena_array(arena, size + 1, 2), *out = text;
	uint32_t character = 0;

	for (size_t at = 0; at < size;) {
		bool follows_return = character == '\r';

		at += decode_character(encoding, (const uint8_t *)bytes + at, size - at, &character);
		if (!character) {
			error_set(STATUS_BAD_INPUT, "%s is not a text file", path);
			error_hint("save it as plain text or CSV, in UTF-8 or UTF-16");
			return NULL;
		}
		if (character == BYTE_ORDER_MARK || character == DOS_END_OF_FILE ||
		    (character == '\n' && follows_return))
			continue;
		out = append_utf8(out, character == '\r' ? '\n' : character == NO_BREAK_SPACE ? ' ' : character);
	}
	return text;
}
