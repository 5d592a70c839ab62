#include "value/label_hints.h"

#include <string.h>

#include "base/match.h"

#define MAX_LISTED_NAMES 8

const char *ask_if_meant(const label_list *labels, const char *wanted, struct arena *arena)
{
	struct near_matches near = { .wanted = wanted };

	vec_each(label, labels)
		near_matches_offer(&near, label->name);
	const char *question = near_matches_question(&near, arena);

	return near.count ? arena_strndup(arena, question, (size_t)(strrchr(question, '?') + 1 - question)) : NULL;
}

const char *list_names(const label_list *labels, struct arena *arena)
{
	const char *text = "";

	for (size_t i = 0; i < labels->count && i < MAX_LISTED_NAMES; i++)
		text = arena_printf(arena, "%s%s%s", text, i ? ", " : "its names are ", labels->items[i].name);
	if (labels->count <= MAX_LISTED_NAMES)
		return text;
	return arena_printf(arena, "%s and %zu more", text, labels->count - MAX_LISTED_NAMES);
}

const char *suggest_label(const label_list *labels, const char *wanted, struct arena *arena)
{
	return ask_if_meant(labels, wanted, arena) ?: list_names(labels, arena);
}
