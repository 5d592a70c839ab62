/* The functions that a value can call, as the parser knows them. value/functions.c says what each does. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct function_syntax {
	const char *name;
	bool takes_length; /* as an optional second operand */
	bool gives_text;
};

/* NULL if there is none. */
const struct function_syntax *function_syntax_of(const char *name);
/* For messages: "str(), buf() and sql()". */
const char *function_names(struct arena *arena);
