/* What a kernel function or a system call takes and returns. */
#pragma once

#include "base/type.h"

struct kernel_parameter {
	const char *name;
	struct type *type;
	unsigned slot; /* its first 8-byte argument slot; for a system call, which of the six registers */
};

struct kernel_signature {
	VEC(struct kernel_parameter) parameters;
	struct type *result; /* NULL for void */
	bool is_variadic;
};
