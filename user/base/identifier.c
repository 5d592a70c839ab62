#include "base/identifier.h"

#include <ctype.h>
#include <string.h>

/* The kernel takes no name in BTF of 128 bytes or more. */
#define LONGEST_STEM 100

const char *identifier_for(const char *text, struct set *taken, struct arena *arena)
{
	char *stem = arena_strdup(arena, text), *end = stem;

	for (const char *at = text; *at && end < stem + LONGEST_STEM; at++) {
		if (isascii(*at) && isalnum((unsigned char)*at))
			*end++ = *at;
		else if (end > stem && end[-1] != '_')
			*end++ = '_';
	}
	if (end > stem && end[-1] == '_')
		end--;
	*end = '\0';
	if (!isalpha((unsigned char)*stem))
		stem = arena_printf(arena, "key%s", stem);
	char *name = stem;

	for (int copy = 2; !set_add(taken, name, strlen(name)); copy++)
		name = arena_printf(arena, "%s_%d", stem, copy);
	return name;
}
