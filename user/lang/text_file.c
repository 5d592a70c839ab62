#include "lang/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/linkage.h"
#include "base/text.h"

#define CHUNK_SIZE 65536
#define NO_CONVERTER ((iconv_t)-1)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define DOS_END_OF_FILE '\x1a'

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

/* UTF-16 shows in its byte order mark, or in the zero byte of an ASCII first character. NULL for other files. */
static const char *utf16_encoding(const uint8_t *bytes, size_t size)
{
	if (size < 2)
		return NULL;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
		return "UTF-16LE";
	return (bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]) ? "UTF-16BE" : NULL;
}

/* Returns the end of the output, which needs twice `size`; NULL if `converter` is needed and fails. */
static char *to_utf8(iconv_t converter, bool is_utf16, const char *at, size_t size, char *out)
{
	for (const char *end = at + size; at < end;) {
		/* A file that was pasted together can mix UTF-8 and Latin-1, so each character is decided alone. */
		size_t kept = is_utf16 ? 0 : utf8_decode(at, (size_t)(end - at), &(uint32_t){ 0 });
		size_t converted = is_utf16 ? size : 1, room = 2 * converted;

		out = mempcpy(out, at, kept);
		at += kept;
		if (!kept && (converter == NO_CONVERTER || iconv(converter, (char **)&at, &converted, &out, &room)))
			return NULL;
	}
	return out;
}

/* Ends every line with \n, makes no-break spaces plain, and drops the marks that editors add. */
static void normalise(char *text)
{
	char *out = text;

	for (const char *at = text; *at;) {
		if (*at == '\r') {
			at += at[1] == '\n' ? 2 : 1;
			*out++ = '\n';
		} else if (text_starts_with(at, NO_BREAK_SPACE)) {
			at += strlen(NO_BREAK_SPACE);
			*out++ = ' ';
		} else if (text_starts_with(at, BYTE_ORDER_MARK)) {
			at += strlen(BYTE_ORDER_MARK);
		} else if (*at == DOS_END_OF_FILE) {
			at++;
		} else {
			*out++ = *at++;
		}
	}
	*out = '\0';
}

char *text_file_decode(const char *path, const char *bytes, size_t size, struct arena *arena)
{
	const char *utf16 = utf16_encoding((const uint8_t *)bytes, size), *encoding = utf16 ?: "ISO-8859-1";
	iconv_t converter = is_static_build() ? NO_CONVERTER : iconv_open("UTF-8", encoding);
	char *text = arena_array(arena, size + 1, 2), *end = to_utf8(converter, utf16 != NULL, bytes, size, text);

	if (converter != NO_CONVERTER)
		iconv_close(converter);
	if (!end && converter == NO_CONVERTER) {
		error_set(STATUS_REFUSED, "cannot read %s: there is no converter from %s", path, encoding);
		error_hint("save the file as UTF-8, or use a build that is not static, with the C library's gconv "
			   "modules");
		return NULL;
	}
	if (!end || memchr(text, '\0', (size_t)(end - text))) {
		error_set(STATUS_BAD_INPUT, "%s is not a text file", path);
		error_hint("save it as plain text or CSV, in UTF-8 or UTF-16");
		return NULL;
	}
	normalise(text);
	return text;
}
