#include "base/match.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

#define MAX_COMPARED_LENGTH 128
#define FAR SIZE_MAX

bool glob_matches(const char *pattern, const char *text)
{
	const char *after_star = NULL, *retry = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			retry = text;
		} else if (*pattern == '?' || *pattern == *text) {
			pattern++;
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	return pattern[strspn(pattern, "*")] == '\0';
}

bool glob_has_wildcard(const char *pattern)
{
	return strpbrk(pattern, "*?") != NULL;
}

static size_t edit_distance(const char *left, size_t left_length, const char *right, size_t right_length)
{
	size_t row[MAX_COMPARED_LENGTH + 1];

	for (size_t j = 0; j <= right_length; j++)
		row[j] = j;
	for (size_t i = 1; i <= left_length; i++) {
		size_t diagonal = row[0];

		row[0] = i;
		for (size_t j = 1; j <= right_length; j++) {
			bool same = tolower((unsigned char)left[i - 1]) == tolower((unsigned char)right[j - 1]);
			size_t replaced = diagonal + !same;

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[right_length];
}

static size_t distance_if_near(const char *wanted, const char *name)
{
	size_t wanted_length = strlen(wanted), name_length = strlen(name);
	size_t allowed = MIN(2 + wanted_length / 8, wanted_length / 2);
	size_t gap = MAX(wanted_length, name_length) - MIN(wanted_length, name_length);

	if (gap <= allowed && MAX(wanted_length, name_length) <= MAX_COMPARED_LENGTH) {
		size_t distance = edit_distance(wanted, wanted_length, name, name_length);

		if (distance <= allowed)
			return distance;
	}
	/* A name that was typed without its prefix or its tail ranks after every misspelling. */
	return wanted_length >= 4 && strstr(name, wanted) ? allowed + gap : FAR;
}

void near_matches_offer(struct near_matches *near, const char *name)
{
	size_t distance = distance_if_near(near->wanted, name), at = 0;

	if (distance == FAR)
		return;
	for (; at < near->count && near->distances[at] <= distance; at++)
		if (text_equals(near->names[at], name))
			return;
	if (at == MAX_NEAR_MATCHES)
		return;
	near->count = MIN(near->count + 1, MAX_NEAR_MATCHES);
	for (size_t i = near->count - 1; i > at; i--) {
		near->names[i] = near->names[i - 1];
		near->distances[i] = near->distances[i - 1];
	}
	near->names[at] = name;
	near->distances[at] = distance;
}

const char *near_matches_question(const struct near_matches *near, struct arena *arena)
{
	if (!near->count)
		return "";
	const char *names = near->names[0];

	for (size_t i = 1; i < near->count; i++)
		names = arena_printf(arena, "%s%s%s", names, i + 1 == near->count ? " or " : ", ", near->names[i]);
	return arena_printf(arena, "did you mean %s?  ", names);
}
