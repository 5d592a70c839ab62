/* The grammar of a DTrace provider file. */
#pragma once

#include "base/type.h"

struct declared_argument {
	const char *name;  /* NULL if it was declared without one */
	struct type *type; /* NULL if its name is unknown. Its size is LP64's, and yields to the operand's */
	bool has_length;   /* a string without a terminator: argument `length_index` counts its bytes */
	uint8_t length_index;
};

struct declared_marker {
	const char *provider, *name;
	bool is_built_in;
	VEC(struct declared_argument) arguments;
};

typedef VEC(struct declared_marker *) declared_marker_list;

/* Appends every marker that the text declares. */
int provider_file_parse(const char *path, const char *text, struct arena *arena, declared_marker_list *markers);
