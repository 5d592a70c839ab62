#include "output/buffer.h"

#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

#define MAX_DIGITS 20

static const uint64_t powers_of_ten[MAX_DIGITS] = {
	1ULL,
	10ULL,
	100ULL,
	1000ULL,
	10000ULL,
	100000ULL,
	1000000ULL,
	10000000ULL,
	100000000ULL,
	1000000000ULL,
	10000000000ULL,
	100000000000ULL,
	1000000000000ULL,
	10000000000000ULL,
	100000000000000ULL,
	1000000000000000ULL,
	10000000000000000ULL,
	100000000000000000ULL,
	1000000000000000000ULL,
	10000000000000000000ULL,
};

void buffer_grow(struct buffer *buffer, size_t room)
{
	buffer->capacity = (buffer->used + room) * 2 + 256;
	buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

void put_spaces(struct buffer *buffer, size_t count)
{
	memset(buffer_room(buffer, count), ' ', count);
	buffer->used += count;
}

void put_format(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, args);
	va_end(args);
	va_start(args, format);
	vsnprintf(buffer_room(buffer, size + 1), size + 1, format, args);
	va_end(args);
	buffer->used += size;
}

static size_t digit_count(uint64_t number)
{
	/* 1233 / 4096 is just under log10(2). */
	size_t estimate = (size_t)(64 - __builtin_clzll(number | 1)) * 1233 >> 12;

	return estimate + ((number | 1) >= powers_of_ten[estimate]);
}

void put_padded(struct buffer *buffer, uint64_t number, size_t width)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
				    "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
				    "8081828384858687888990919293949596979899";
	size_t left = digit_count(number) > width ? digit_count(number) : width;
	char *digits = buffer_room(buffer, MAX_DIGITS);

	buffer->used += left;
	for (; left >= 2; left -= 2, number /= 100)
		memcpy(digits + left - 2, pairs + number % 100 * 2, 2);
	if (left)
		digits[0] = (char)('0' + number);
}

static unsigned __int128 put_sign(struct buffer *buffer, wide_int number)
{
	if (number >= 0)
		return (unsigned __int128)number;
	put_char(buffer, '-');
	return -(unsigned __int128)number;
}

static void put_magnitude(struct buffer *buffer, unsigned __int128 magnitude)
{
	uint64_t split = powers_of_ten[MAX_DIGITS - 1];

	if (magnitude <= UINT64_MAX) {
		put_padded(buffer, (uint64_t)magnitude, 1);
		return;
	}
	put_padded(buffer, (uint64_t)(magnitude / split), 1);
	put_padded(buffer, (uint64_t)(magnitude % split), MAX_DIGITS - 1);
}

void put_integer(struct buffer *buffer, wide_int number)
{
	put_magnitude(buffer, put_sign(buffer, number));
}

void put_hex(struct buffer *buffer, uint64_t number)
{
	put(buffer, "0x");
	for (int shift = (63 - __builtin_clzll(number | 1)) / 4 * 4; shift >= 0; shift -= 4)
		put_char(buffer, "0123456789abcdef"[number >> shift & 0xf]);
}

void put_fixed(struct buffer *buffer, wide_int number, size_t decimals)
{
	unsigned __int128 magnitude = put_sign(buffer, number);

	put_magnitude(buffer, magnitude / powers_of_ten[decimals]);
	put_char(buffer, '.');
	put_padded(buffer, (uint64_t)(magnitude % powers_of_ten[decimals]), decimals);
}

void put_real(struct buffer *buffer, double number, bool is_float)
{
	char text[32];

	for (int digits = is_float ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (is_float ? strtof(text, NULL) == (float)number : strtod(text, NULL) == number)
			break;
	}
	put(buffer, text);
}

void put_duration(struct buffer *buffer, wide_int nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	unsigned __int128 magnitude = put_sign(buffer, nanoseconds), rounded = magnitude;
	size_t dropped = 0;

	while (rounded >= 1000 && dropped < 9) {
		dropped++;
		rounded = (magnitude + powers_of_ten[dropped] / 2) / powers_of_ten[dropped];
	}
	if (dropped % 3)
		put_fixed(buffer, (wide_int)rounded, 3 - dropped % 3);
	else
		put_magnitude(buffer, rounded);
	put(buffer, units[(dropped + 2) / 3]);
}
