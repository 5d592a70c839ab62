/* How one value is read at one point. */
#pragma once

#include "probe/arguments.h"
#include "value/access.h"

struct reading {
	struct pk_fetch fetch;
	struct column column;
	const char *unreadable; /* why, if the fetch is from nowhere */
	bool is_untyped;	/* all 64 bits of a register, though the program may use only 32 */
	bool has_length;
	struct pk_fetch length; /* of a counted string, which needs a slot of its own */
};

int read_value(struct finder *finder, struct point *point, const struct value_spec *value, struct reading *reading);
int read_argument(struct finder *finder, struct point *point, size_t index, struct reading *reading);
/* For where a negative int would change an answer without being seen. */
void warn_of_untyped(const char *name);
