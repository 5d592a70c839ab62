/* The tokens of a file in DTrace's D language, after as much preprocessing as provider files need. */
#pragma once

#include "base/hashmap.h"
#include "base/vec.h"

struct d_token {
	const char *text; /* a word, a quoted string or one sign */
	unsigned line;
};

typedef VEC(struct d_token) d_token_list;

/* Appends the tokens, with macros that take no arguments replaced, and then one whose text is empty. */
int d_tokenize(const char *path, const char *text, struct arena *arena, d_token_list *tokens);
