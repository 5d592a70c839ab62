#include "lang/caret.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "lang/characters.h"

/* Bytes of a long expression that are shown before and after the caret. */
#define SHOWN_BEFORE 60
#define SHOWN_AFTER 30

/* The cells that a terminal gives a character. wcwidth() would need a locale, which root often lacks. */
static int character_width(uint32_t code_point)
{
	static const struct {
		uint32_t first, last;
		int width;
	} ranges[] = {
		{ 0x300, 0x36f, 0 },	 { 0x1100, 0x115f, 2 },	  { 0x200b, 0x200d, 0 }, { 0x2e80, 0xa4cf, 2 },
		{ 0xac00, 0xd7a3, 2 },	 { 0xf900, 0xfaff, 2 },	  { 0xfe00, 0xfe0f, 0 }, { 0xff01, 0xff60, 2 },
		{ 0x1f300, 0x1faff, 2 }, { 0x20000, 0x3fffd, 2 },
	};

	for (size_t i = 0; i < COUNT_OF(ranges); i++)
		if (code_point >= ranges[i].first && code_point <= ranges[i].last)
			return ranges[i].width;
	return 1;
}

static void show_caret(const char *expression, size_t length, size_t column)
{
	char shown[SHOWN_BEFORE + SHOWN_AFTER + 8];
	size_t start = column > SHOWN_BEFORE ? column - SHOWN_BEFORE : 0, used = 0;
	int indent = start ? 3 : 0;

	while (start && start < column && (expression[start] & 0xc0) == 0x80)
		start++;
	size_t at = start;

	while (at < length && at < column + SHOWN_AFTER) {
		uint32_t code_point = 0;
		size_t size = utf8_decode(expression + at, length - at, &code_point);
		bool is_printable = size && !code_point_is_control(code_point);

		if (is_printable) {
			memcpy(shown + used, expression + at, size);
			used += size;
		} else {
			shown[used++] = is_one_of(expression[at], BLANKS) ? ' ' : '?';
		}
		if (at < column)
			indent += is_printable ? character_width(code_point) : 1;
		at += MAX(size, 1);
	}
	error_hint("%s%.*s%s", start ? "..." : "", (int)used, shown, at < length ? "..." : "");
	error_hint("%*s^", indent, "");
}

int filter_fail_at(const char *expression, size_t column, const char *format, ...)
{
	size_t length = strlen(expression);
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	error_set(STATUS_BAD_INPUT, "%s", message);
	show_caret(expression, length, MIN(column, length));
	return -1;
}
