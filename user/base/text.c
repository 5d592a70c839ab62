#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

bool text_equals(const char *left, const char *right)
{
	return strcmp(left, right) == 0;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && text_equals(text + length - suffix_length, suffix);
}

int first_line_length(const char *text)
{
	return (int)strcspn(text, "\n");
}

int errno_named(const char *name)
{
	for (int number = 1; number <= UINT8_MAX; number++)
		if (strerrorname_np(number) && text_equals(strerrorname_np(number), name))
			return number;
	return 0;
}

const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

size_t utf8_decode(const char *text, size_t available, uint32_t *code_point)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*code_point = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));

	if (length < 2 || length > 4 || length > available)
		return 0;
	uint32_t value = bytes[0] & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*code_point = value;
	return length;
}

bool code_point_is_control(uint32_t code_point)
{
	return code_point < 0x20 || (code_point >= 0x7f && code_point < 0xa0) ||
	       (code_point >= 0x2028 && code_point <= 0x202e) || (code_point >= 0x2066 && code_point <= 0x2069);
}

void text_vformat_printable(char *out, size_t size, const char *format, va_list args)
{
	char *raw = xcalloc(1, size);
	size_t used = 0;

	vsnprintf(raw, size, format, args);
	for (const char *at = raw, *end = raw + strlen(raw); at < end && used + sizeof("\\xff") <= size;) {
		uint32_t code_point;
		size_t length = utf8_decode(at, (size_t)(end - at), &code_point);

		if (length && !code_point_is_control(code_point)) {
			memcpy(out + used, at, length);
			used += length;
			at += length;
		} else {
			used += (size_t)snprintf(out + used, size - used, "\\x%02x", (unsigned char)*at++);
		}
	}
	out[used] = '\0';
	free(raw);
}
