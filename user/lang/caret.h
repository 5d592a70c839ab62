/* Errors that point at a place in a filter, or in one of the values that filters are made of. */
#pragma once

#include <stddef.h>

/* Sets a bad-input error that shows the expression with a caret at a byte offset, and returns -1. A hint may follow. */
int filter_fail_at(const char *expression, size_t column, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
