/* Small questions about strings, and making untrusted ones safe for a terminal. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool text_equals(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* For "%.*s". */
int first_line_length(const char *text);
/* The number of "ENOENT"; 0 if no error has that name. */
int errno_named(const char *name);
/* What follows the last '/'. */
const char *path_basename(const char *path);

/* The length of the well-formed UTF-8 character at `text`, or 0. `available` is at least 1. */
size_t utf8_decode(const char *text, size_t available, uint32_t *code_point);
/* Whether a terminal would act on the character instead of showing it: controls, line breaks, bidi overrides. */
bool code_point_is_control(uint32_t code_point);

/* Like vsnprintf, but controls and malformed UTF-8 come out as \xNN. `size` is at least 8. */
void text_vformat_printable(char *out, size_t size, const char *format, va_list args)
	__attribute__((format(printf, 3, 0)));
