/* Finding separators in text that may hold C++ signatures, calls and quoted strings. */
#pragma once

#include "base/vec.h"

/* The first of the `separators` that is outside quotes, (), [], {} and a template's <>; or NULL. */
const char *find_top_level(const char *text, const char *separators);

/* Appends the items of a comma list, without the blanks around them. An empty item is an error. */
int list_split(const char *text, struct arena *arena, string_list *items);

/* A copy of the text from `start` up to `end`, without the blanks around it. */
char *copy_trimmed(struct arena *arena, const char *start, const char *end);
