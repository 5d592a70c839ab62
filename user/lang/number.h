/* Numbers, durations and sizes as people type them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Anything from INT64_MIN to UINT64_MAX. Zero is never negative. */
struct integer {
	uint64_t magnitude;
	bool is_negative;
};

static inline uint64_t integer_bits(struct integer integer)
{
	return integer.is_negative ? 0 - integer.magnitude : integer.magnitude;
}

enum number_status {
	NUMBER_OK,
	NUMBER_MALFORMED,
	NUMBER_TOO_LARGE,
};

/* These take the whole of `text`, and set no error. Bases are spelled 0x, 0o and 0b; 010 is ten. */
enum number_status integer_scan(const char *text, size_t length, struct integer *integer);
/* The same, but 010 is eight. */
enum number_status c_integer_scan(const char *text, size_t length, struct integer *integer);
/* "10ms" or "1.5s": the unit (ns, us, ms, s, m, h) is required. */
enum number_status duration_scan(const char *text, size_t length, uint64_t *ns);

/* These parse an option's argument, and name `option` ("--top") in the error. */
int unsigned_parse(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *value);
/* A bare number counts seconds, as for sleep(1). Zero is refused. */
int duration_parse(const char *option, const char *text, uint64_t *ns);
/* "4096", "64k", "4M", "1GiB": powers of 1024. */
int size_parse(const char *option, const char *text, uint64_t *bytes);
