/* A growing run of bytes. A zeroed one is empty. It is inline and free of printf, as every event passes through. */
#pragma once

#include <string.h>

#include "report/model.h"

struct buffer {
	char *data;
	size_t used, capacity;
};

void buffer_grow(struct buffer *buffer, size_t room);
void buffer_free(struct buffer *buffer);

/* Where at least `size` bytes may be written, after which the caller advances `used`. */
static inline char *buffer_room(struct buffer *buffer, size_t size)
{
	if (__builtin_expect(buffer->capacity - buffer->used <= size, 0))
		buffer_grow(buffer, size);
	return buffer->data + buffer->used;
}

static inline void put_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
	memcpy(buffer_room(buffer, size), bytes, size);
	buffer->used += size;
}

/* For our own text only: what comes from outside goes through put_escaped(). */
static inline void put(struct buffer *buffer, const char *text)
{
	put_bytes(buffer, text, strlen(text));
}

static inline void put_char(struct buffer *buffer, char character)
{
	*buffer_room(buffer, 1) = character;
	buffer->used++;
}

void put_spaces(struct buffer *buffer, size_t count);
void put_format(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* With leading zeros up to `width` digits, which is at most 20. */
void put_padded(struct buffer *buffer, uint64_t number, size_t width);
void put_integer(struct buffer *buffer, wide_int number);
void put_hex(struct buffer *buffer, uint64_t number);
/* `number` over 10 to the power of `decimals`, exactly. `decimals` is from 1 to 19. */
void put_fixed(struct buffer *buffer, wide_int number, size_t decimals);
/* Enough digits to read back as the same float or double, and seldom more. */
void put_real(struct buffer *buffer, double number, bool is_float);
/* To three digits: "850ns", "1.25ms", "12.0s". */
void put_duration(struct buffer *buffer, wide_int nanoseconds);
