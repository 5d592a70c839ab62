/*
 * The values of one row of a recording, and their checksum. SQLite finds damage to its own structure, but not a changed
 * byte in a number or a name, which would be a wrong result in silence.
 */
#pragma once

#include <string.h>

#include "base/memory.h"
#include "report/model.h"

enum field_type {
	FIELD_NULL,
	FIELD_INTEGER,
	FIELD_REAL,
	FIELD_TEXT, /* any bytes; SQLite gets a BLOB for those that are not UTF-8 */
};

struct field {
	enum field_type type;
	int64_t integer;
	double real;
	const char *text;
	size_t length;
};

static inline struct field field_integer(uint64_t bits)
{
	return (struct field){ FIELD_INTEGER, .integer = (int64_t)bits };
}

static inline struct field field_bytes(const char *text, size_t length)
{
	return (struct field){ FIELD_TEXT, .text = text ?: "", .length = length };
}

/* Takes NULL too. */
static inline struct field field_text(const char *text)
{
	return text ? field_bytes(text, strlen(text)) : (struct field){ .type = FIELD_NULL };
}

/* A number that does not fit SQLite's signed 64 bits is stored as decimal text. */
struct field field_wide(wide_int value, struct arena *arena);
/* False if the field is not such a number. */
bool field_get_wide(const struct field *field, wide_int *value);
/* A copy; NULL unless the field is text. */
const char *field_copy_text(const struct field *field, struct arena *arena);
bool field_is_text(const struct field *field, const char *text);

/* It is part of the stored format, so it must never change. The checksum of several rows is the sum of theirs. */
uint32_t fields_checksum(const struct field *fields, size_t count);
