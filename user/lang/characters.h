/* The classes of characters that the parsers share. */
#pragma once

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define BLANKS " \t\r\n\f\v"

static inline bool is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

static inline bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static inline bool is_name_character(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '$';
}

static inline const char *skip_blanks(const char *at)
{
	return at + strspn(at, BLANKS);
}

static inline const char *skip_name(const char *at)
{
	while (is_name_character(*at))
		at++;
	return at;
}

/* Whether the text from `start` up to `end` is exactly `word`. */
static inline bool span_equals(const char *start, const char *end, const char *word)
{
	return strlen(word) == (size_t)(end - start) && memcmp(start, word, end - start) == 0;
}
