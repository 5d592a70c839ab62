/* What to say about a name that none of a value's labels has. */
#pragma once

#include "base/type.h"

/* "did you mean PARSE?"; NULL if no name is near. */
const char *ask_if_meant(const label_list *labels, const char *wanted, struct arena *arena);
/* "its names are A, B and C"; "" if there are none. */
const char *list_names(const label_list *labels, struct arena *arena);
/* The first of those that has something to say. */
const char *suggest_label(const label_list *labels, const char *wanted, struct arena *arena);
