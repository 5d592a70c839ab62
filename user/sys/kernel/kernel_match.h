/* Which of the kernel's symbols a pattern means. */
#pragma once

#include "sys/kernel/kernel_functions.h"
#include "sys/kernel/kernel_text.h"

/* Appends the matches, sorted by name, with all that the symbols alone tell. No match is an error. */
int kernel_text_match(struct kernel_text *text, const char *module, const char *pattern, struct arena *arena,
		      kernel_function_list *functions);
