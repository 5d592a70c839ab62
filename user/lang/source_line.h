/* The spelling uprobe:[FILE]@SOURCE:LINE. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct line_spelling {
	const char *file;	   /* may be NULL */
	const char *source, *name; /* the name is "SOURCE:LINE" */
	uint32_t line;		   /* 0 for every line */
};

/* Whether what follows "uprobe:" is meant as one. A symbol's version and a path can hold an '@' too. */
bool is_source_line(const char *body);
/* It cuts `body` up, and keeps pointers into it. `text` is the whole probe, for messages. */
int source_line_parse(char *body, const char *text, struct arena *arena, struct line_spelling *spelling);
