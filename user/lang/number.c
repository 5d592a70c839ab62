#include "lang/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"

/* Enough for any fraction of an hour in ns, and small enough that no product overflows 128 bits. */
#define MAX_FRACTION_SCALE 1000000000000000ULL

struct unit {
	const char *name;
	uint64_t scale;
};

static unsigned digit_value(char digit)
{
	if (isdigit((unsigned char)digit))
		return digit - '0';
	return isxdigit((unsigned char)digit) ? tolower((unsigned char)digit) - 'a' + 10 : UINT8_MAX;
}

static unsigned prefixed_base(const char *text, size_t length)
{
	if (length < 3 || text[0] != '0')
		return 10;
	switch (tolower((unsigned char)text[1])) {
	case 'x':
		return 16;
	case 'o':
		return 8;
	case 'b':
		return 2;
	default:
		return 10;
	}
}

static enum number_status scan_digits(const char *at, const char *end, unsigned base, uint64_t *value)
{
	bool overflowed = false;

	*value = 0;
	if (at == end)
		return NUMBER_MALFORMED;
	for (; at < end; at++) {
		unsigned digit = digit_value(*at);

		if (digit >= base)
			return NUMBER_MALFORMED;
		overflowed |= __builtin_mul_overflow(*value, base, value);
		overflowed |= __builtin_add_overflow(*value, digit, value);
	}
	return overflowed ? NUMBER_TOO_LARGE : NUMBER_OK;
}

static enum number_status scan_integer(const char *text, size_t length, bool as_in_c, struct integer *integer)
{
	const char *end = text + length;
	bool has_minus = length && *text == '-';

	text += has_minus || (length && *text == '+');
	unsigned base = prefixed_base(text, end - text);

	if (base != 10)
		text += 2;
	else if (as_in_c && text < end && *text == '0')
		base = 8;
	enum number_status status = scan_digits(text, end, base, &integer->magnitude);

	integer->is_negative = has_minus && integer->magnitude;
	if (status == NUMBER_OK && has_minus && integer->magnitude > (uint64_t)INT64_MAX + 1)
		return NUMBER_TOO_LARGE;
	return status;
}

enum number_status integer_scan(const char *text, size_t length, struct integer *integer)
{
	return scan_integer(text, length, false, integer);
}

enum number_status c_integer_scan(const char *text, size_t length, struct integer *integer)
{
	return scan_integer(text, length, true, integer);
}

static const char *skip_digits(const char *at, const char *end)
{
	while (at < end && isdigit((unsigned char)*at))
		at++;
	return at;
}

/* A decimal fraction and a unit, without floating point, so that 0.1s is exact. */
static enum number_status scan_scaled(const char *text, size_t length, const struct unit *units,
				      int (*compare)(const char *, const char *, size_t), uint64_t *value)
{
	const char *end = text + length, *point = skip_digits(text, end);
	const char *fraction = point + (point < end && *point == '.'), *name = skip_digits(fraction, end);
	uint64_t whole = 0, numerator = 0, denominator = 1;
	size_t name_length = end - name;

	while (units->name && (strlen(units->name) != name_length || compare(units->name, name, name_length) != 0))
		units++;
	if (!units->name || (point == text && name == fraction))
		return NUMBER_MALFORMED;
	if (scan_digits(text, point, 10, &whole) == NUMBER_TOO_LARGE)
		return NUMBER_TOO_LARGE;
	for (; fraction < name && denominator < MAX_FRACTION_SCALE; fraction++) {
		numerator = numerator * 10 + digit_value(*fraction);
		denominator *= 10;
	}
	__uint128_t total = (__uint128_t)whole * units->scale + (__uint128_t)numerator * units->scale / denominator;

	*value = (uint64_t)total;
	return total > UINT64_MAX ? NUMBER_TOO_LARGE : NUMBER_OK;
}

enum number_status duration_scan(const char *text, size_t length, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "\u00b5s", 1000 },
		{ "\u03bcs", 1000 },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "min", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{ NULL, 0 },
	};

	return scan_scaled(text, length, units, strncmp, ns);
}

int unsigned_parse(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	struct integer integer;
	enum number_status status = integer_scan(text, strlen(text), &integer);

	if (status == NUMBER_MALFORMED)
		return fail_input("%s takes a whole number, not '%s'", option, text);
	if (status != NUMBER_OK || integer.is_negative || integer.magnitude < min || integer.magnitude > max)
		return fail_input("%s takes a number from %" PRIu64 " to %" PRIu64 ", not %s", option, min, max, text);
	*value = integer.magnitude;
	return 0;
}

int duration_parse(const char *option, const char *text, uint64_t *ns)
{
	static const struct unit seconds[] = { { "", NS_PER_SECOND }, { NULL, 0 } };
	enum number_status status = duration_scan(text, strlen(text), ns);

	if (status == NUMBER_MALFORMED)
		status = scan_scaled(text, strlen(text), seconds, strncmp, ns);
	if (status == NUMBER_MALFORMED)
		return fail_input_hint("write it like 10s, 1.5m or 250ms; the units are ns, us, ms, s, m and h",
				       "%s takes a duration, not '%s'", option, text);
	if (status == NUMBER_TOO_LARGE || *ns > INT64_MAX)
		return fail_input("%s %s is too long", option, text);
	return *ns ? 0 : fail_input("%s takes a duration above zero, not %s", option, text);
}

int size_parse(const char *option, const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "b", 1 },	       { "k", 1 << 10 },   { "kb", 1 << 10 },
		{ "kib", 1 << 10 }, { "m", 1 << 20 },  { "mb", 1 << 20 },  { "mib", 1 << 20 },
		{ "g", 1 << 30 },   { "gb", 1 << 30 }, { "gib", 1 << 30 }, { NULL, 0 },
	};
	enum number_status status = scan_scaled(text, strlen(text), units, strncasecmp, bytes);

	if (status == NUMBER_MALFORMED)
		return fail_input("%s takes a size such as 4096, 64K or 4M, not '%s'", option, text);
	return status == NUMBER_OK ? 0 : fail_input("%s %s is too large", option, text);
}
