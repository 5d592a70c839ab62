/* DWARF's numbers of variable length, for the few tables that libdw does not read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Moves `at` past the number. False if it runs to `end`, or is too long. */
static inline bool leb128_read(const uint8_t **at, const uint8_t *end, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
		uint8_t byte = *(*at)++;

		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}
