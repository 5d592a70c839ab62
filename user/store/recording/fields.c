#include "store/recording/fields.h"

#include <zlib.h>

#include "output/buffer.h"

/* Far more than any trace adds up to, and far from where adding such numbers could overflow. */
#define MAX_DIGITS 30

struct field field_wide(wide_int value, struct arena *arena)
{
	struct buffer digits = { 0 };

	if (value >= INT64_MIN && value <= INT64_MAX)
		return field_integer((uint64_t)value);
	put_integer(&digits, value);
	struct field field = field_bytes(arena_strndup(arena, digits.data, digits.used), digits.used);

	buffer_free(&digits);
	return field;
}

bool field_get_wide(const struct field *field, wide_int *value)
{
	*value = field->integer;
	if (field->type != FIELD_TEXT || !field->length || field->length > MAX_DIGITS)
		return field->type == FIELD_INTEGER;
	bool is_negative = field->text[0] == '-';

	*value = 0;
	for (size_t i = is_negative; i < field->length; i++) {
		if (field->text[i] < '0' || field->text[i] > '9')
			return false;
		*value = *value * 10 + (is_negative ? '0' - field->text[i] : field->text[i] - '0');
	}
	return true;
}

const char *field_copy_text(const struct field *field, struct arena *arena)
{
	if (field->type != FIELD_TEXT)
		return NULL;
	return memcpy(arena_array(arena, 1, field->length + 1), field->text, field->length);
}

bool field_is_text(const struct field *field, const char *text)
{
	return field->type == FIELD_TEXT && field->length == strlen(text) &&
	       memcmp(field->text, text, field->length) == 0;
}

uint32_t fields_checksum(const struct field *fields, size_t count)
{
	uint64_t hash = 1;

	array_each(field, fields, count) {
		uint64_t word = field->type == FIELD_INTEGER ? (uint64_t)field->integer : 0;

		if (field->type == FIELD_REAL)
			memcpy(&word, &field->real, sizeof(word));
		else if (field->type == FIELD_TEXT)
			word = crc32_z(0, (const Bytef *)field->text, field->length);
		hash = ((hash ^ word) * 0x9e3779b97f4a7c15ULL + field->type) * 0xd6e8feb86659fd93ULL;
		hash ^= hash >> 32;
	}
	return (uint32_t)hash;
}
