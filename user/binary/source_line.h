/* Where in the source an instruction came from. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* The strings may be in a file's mapping, so copy what is to be kept. */
struct source_line {
	const char *function; /* demangled; NULL for the function that holds the code, which its symbol names */
	const char *file;     /* NULL if unknown */
	uint32_t line;	      /* 0 if unknown */
};

/* One for each inlined call, innermost first, and then one for the function that holds the code. */
typedef VEC(struct source_line) source_line_list;
