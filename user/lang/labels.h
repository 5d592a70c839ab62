/* Names for the values of a state variable, from a file as people save it: CSV, columns, NAME=1, or lines of C. */
#pragma once

#include "base/type.h"

#define MAX_LABELS 65536

/* Appends to `labels`. Negative values are sign-extended to 64 bits. */
int labels_load(const char *path, struct arena *arena, label_list *labels);
/* `path` is only for errors. */
int labels_parse(const char *path, const char *bytes, size_t size, struct arena *arena, label_list *labels);
