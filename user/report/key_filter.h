/* A filter over rows that have been counted already. It can test their keys, and their probe. */
#pragma once

#include "lang/filter.h"
#include "report/row.h"

/* As in BPF, a comparison with a value that is not known fails, and so does its negation. */
enum verdict {
	VERDICT_ERROR, /* a key turned out to have a type that the comparison does not suit */
	VERDICT_FALSE,
	VERDICT_UNKNOWN,
	VERDICT_TRUE,
};

struct key_filter {
	const struct filter *filter; /* NULL lets all through */
	const char *text;
	struct table_shape shape;
	uint32_t used_keys; /* a bit for each, from key_filter_check() on */
};

/* Fails if the filter names anything else. */
int key_filter_check(struct key_filter *filter);
enum verdict key_filter_test(const struct key_filter *filter, const struct row *row);

/* Blanks in the name do not matter. -1 if there is no such key. */
int key_position(const struct table_shape *shape, const char *name);
/* Adds the keys that there are to the error about `name`, and gives -1. */
int hint_at_keys(const struct table_shape *shape, const char *name);
